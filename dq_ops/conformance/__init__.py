"""Small tables with their right results, which hold every backend to the same verdicts."""
