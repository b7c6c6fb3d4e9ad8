"""Files, folders and globs, local or behind fsspec."""
