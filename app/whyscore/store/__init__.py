"""The database: its schema, the call cache, runs, results and queries."""
