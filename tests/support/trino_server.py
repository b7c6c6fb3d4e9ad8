"""Trino, started once on loopback."""
