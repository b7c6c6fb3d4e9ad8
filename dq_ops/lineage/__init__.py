"""OpenLineage. Everything here derives from a report, and holds no cell values."""
