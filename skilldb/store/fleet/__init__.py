"""The fleet's database. One schema and one set of queries serve SQLite and PostgreSQL."""
