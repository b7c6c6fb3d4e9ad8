"""Problems found with no rules given, and a score."""
