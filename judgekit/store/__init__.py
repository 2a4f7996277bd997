"""The SQLite file that keeps every reply."""
