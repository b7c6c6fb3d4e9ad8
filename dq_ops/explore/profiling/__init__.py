"""What an unknown table holds, and a suite for it."""
