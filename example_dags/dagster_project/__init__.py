"""A Dagster project on the flights of nycflights13."""
