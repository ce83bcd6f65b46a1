"""`where`: the places that have, or had, what an advisory names."""
