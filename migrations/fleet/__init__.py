"""The revisions of a fleet's database, for SQLite and PostgreSQL alike."""
