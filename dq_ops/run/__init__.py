"""One run, from opening the data to delivering the report."""
