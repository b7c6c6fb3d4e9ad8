"""Other tools' checks, as our suites. Nothing in their files is executed."""
