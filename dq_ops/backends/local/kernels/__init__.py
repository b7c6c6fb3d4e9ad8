"""Expressions worked out on Arrow's kernels, a batch of rows at a time.

A kernel gives just what DuckDB would, or raises one of `GIVING_UP`. DuckDB then answers in its place.
"""
