"""Turns the needs of many rules into few queries."""
