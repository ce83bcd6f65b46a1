"""Bytes to values: the header of a SKILL.md, its repair, YAML and the config formats."""
