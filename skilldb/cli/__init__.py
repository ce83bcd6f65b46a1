"""The commands and their printing. No decisions."""
