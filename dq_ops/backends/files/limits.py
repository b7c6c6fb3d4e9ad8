"""How much a file may ask of us. Each limit is well above real use, and docs/reference/files.md states it."""

LONGEST_LINE = 2_000_000
LONGEST_RECORD = 16 * 2**20
MOST_COLUMNS = 10_000
MOST_DEPTH = 100
MOST_CELLS = 50_000_000
FREELY_UNPACKED = 256 * 2**20
MOST_EXPANSION = 200

LONG_LINE = f"the line is longer than {LONGEST_LINE:,} bytes"
TOO_LARGE = f"a record is larger than {LONGEST_RECORD >> 20} MB"
TOO_DEEP = f"a record is nested more than {MOST_DEPTH} deep"
