"""The kinds of data that can be checked."""
