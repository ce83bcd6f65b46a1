"""Alembic revisions, shipped as `skilldb.migrations`. docs/contributing.md says how to add one."""
