"""Addresses, file systems and temporary files, and the removal of secrets from all of them."""
