"""From a sample of a table to a suite for its later batches."""
