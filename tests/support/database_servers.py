"""MariaDB and fakesnow, each started once on loopback."""
