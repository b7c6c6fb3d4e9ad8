"""Write, audit, publish: rows appear all at once, or not at all."""
