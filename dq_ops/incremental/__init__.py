"""Judges a whole table from one partition and the stored states of the others."""
