"""`remote publish`: the skills of the --dir folders as a static site. `publisher` has the steps."""
