"""A row as people read it, on every page."""
