"""Users' SQL. It is parsed and rebuilt from known parts, so no text of it ever reaches an engine."""
