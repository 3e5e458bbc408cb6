"""The store: everything that tutee knows, in SQLite or PostgreSQL."""
