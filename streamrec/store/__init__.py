"""The state directory: the gallery, the journal and the erasure log in SQLite, and the keys."""
