"""Each executor runs SQL on one engine."""
