"""Runs a suite on data."""
