"""Looking after the database and the cache."""
