"""Suites: the model, and its YAML form."""
