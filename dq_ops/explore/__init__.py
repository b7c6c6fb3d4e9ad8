"""Ways into a table that has no rules yet: its profile, a suggested suite, and a scan for suspect cells."""
