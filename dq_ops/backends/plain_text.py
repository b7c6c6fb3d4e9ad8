"""The ways of writing a value that have one meaning, so that such text may be loaded into a typed column.

Arrow and PostgreSQL read these patterns alike. Both match them without regard to case.
"""

# A leading zero, or a plus before a whole number, makes a code.
WHOLE = "-?(0|[1-9][0-9]*)"
NO_EXPONENT = f"({WHOLE}|[+-]?(0|[1-9][0-9]*)[.][0-9]*|[+-]?[.][0-9]+)"
NOT_FINITE = "[+-]?inf(inity)?|nan"
CLOCK = "([01]?[0-9]|2[0-3]):[0-9]{2}(:[0-5][0-9]([.][0-9]{1,6}0*)?)?"
OFFSET = "(z|utc|[+-][0-9]{2}(:?[0-9]{2})?)"
MOMENT = f"[0-9]{{4}}-[0-9]{{1,2}}-[0-9]{{1,2}}([t ]{CLOCK} *{OFFSET}?)?"
TRUE = "true|t|yes|y|1"
FALSE = "false|f|no|n|0"
