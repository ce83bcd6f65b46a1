"""`export`: one machine's skills as an inventory, in several formats."""
