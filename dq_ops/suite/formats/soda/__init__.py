"""Reads SodaCL, the language of Soda Core 3, and the contracts of Soda 4."""
