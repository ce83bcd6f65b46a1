"""`fleet`: the exports of many machines, in a database of their own."""
