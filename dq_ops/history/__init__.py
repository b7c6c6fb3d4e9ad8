"""The memory of a gate: earlier runs, in SQLite or PostgreSQL."""
