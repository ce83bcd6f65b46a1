"""All the SQL: the schema, lookups, writes, history and administration."""
