"""The name of everything that an expression can do. Stored states hold these names, so none may change.

The operands are a, b and c, in order. Unless its line says otherwise, a primitive is NULL where an operand is.
Inside an expression a date is a count of days, and any other time a count of microseconds.
"""

from typing import Literal, get_args

Comparison = Literal[
    "=",  # a equals b, which has its type
    "!=",  # a differs from b
    "<",  # a is less than b; text sorts by code point
    "<=",  # a is at most b
    ">",  # a is more than b
    ">=",  # a is at least b
]
Arithmetic = Literal[
    "+",  # the sum of doubles, or of counts that cannot overflow
    "-",  # their difference
    "*",  # their product
    "/",  # the quotient of doubles; b is never 0
    "%",  # the remainder of integers, with the sign of a
]
Logic = Literal[
    "and",  # SQL's AND, of any number of operands
    "or",  # SQL's OR, of any number of operands
    "not",  # the opposite of a
    "is_null",  # whether a is NULL; never NULL itself
    "is_true",  # a, but false where it is NULL
    "in",  # whether a is among the constants in `detail`
    "case",  # conditions and values in turn, and last the value for all other rows
    "coalesce",  # the first operand that is not NULL
    "greatest",  # the larger of a and b, ignoring NULL
    "least",  # the smaller of a and b, ignoring NULL
]
Structure = Literal[
    "literal",  # the constant in `detail`
    "pattern",  # a regular expression; `detail` is its text, and whether it must match all of a value
    "same",  # a under another type, or standing for the expression in `detail`
    "shared",  # a, computed once for all its users
    "fence",  # a, hidden from an optimiser that would copy it into each user
    "variable",  # the item in the body of `every`, numbered by `detail`
    "sql",  # our own SQL in `detail`, with a gap for each operand
    "window",  # the function a over a window; the other operands partition and order the rows
    "lag",  # in a window, a in the row before
    "first_present",  # the first a that is not NULL in the frame of b, which is an OVER clause
    "last_present",  # the last such a
    "row_number",  # in a window, the row's place from 1
    "draw",  # a number from 0 to 1 for each row, spread evenly
    "hash",  # a 64-bit integer that is equal for equal operands; only for an engine that names `suspects`
]
Numbers = Literal[
    "cast",  # the number or boolean a in the expression's type
    "widen",  # the exact number a in a type that leaves room for arithmetic
    "exact+",  # the sum of exact numbers, never rounded
    "exact-",  # their difference
    "exact*",  # their product
    "exact%",  # their remainder, with the sign of a
    "float%",  # the remainder of doubles, as C's fmod gives it
    "add_all",  # the sum of any number of small integers
    "floor_divide",  # a divided by the positive integer b, rounded down
    "floor",  # the decimal a rounded down
    "float_floor",  # the double a rounded down, as a double
    "round",  # a to b decimals, or to none
    "abs",  # the size of the double a
    "sqrt",  # the square root; a is never negative
    "exp",  # e to the power a
    "ln",  # the natural logarithm; a is positive
    "log10",  # the logarithm to base 10; a is positive
    "power",  # a to the power b
    "nan_to_null",  # a, but NULL where it is NaN
]
Texts = Literal[
    "concat",  # any number of texts, joined
    "length",  # the code points in a
    "lower",  # a in lower case, in any script
    "upper",  # a in upper case, in any script
    "trim",  # a without the characters of b at either end
    "ltrim",  # the same, at the start only
    "rtrim",  # the same, at the end only
    "left_pad",  # a brought to the length b, with c before it
    "right_pad",  # the same, with c after it
    "substring",  # c characters of a from place b, which counts from 1
    "split_part",  # piece c of a split at b; empty if there is none
    "position",  # where b first occurs in a, from 1; 0 if it does not
    "ends_with",  # whether a ends with b
    "replace",  # a with each b replaced by c
    "matches",  # whether the pattern b is found in a
    "regex_replace",  # a with each match of the pattern b replaced by c
    "regex_extract",  # group c of the first match of the pattern b in a
    "md5",  # the digest of a, in hexadecimal
    "parse",  # the text a, which is known to be a number, in the expression's type
    "float_text",  # the shortest digits of a double that needs no exponent
]
Times = Literal[
    "parse_date",  # valid ISO text as a date
    "parse_wall_clock",  # valid ISO text with no offset as a wall clock
    "parse_instant",  # valid ISO text with an offset as an instant
    "to_instant",  # the wall clock a in the zone b; of an hour that occurs twice, the second
    "to_wall_clock",  # what clocks in the zone b show at the instant a
    "extract",  # the unit in `detail` of the wall clock a, such as its year
    "truncate",  # the start of the week, month, quarter or year in `detail` that holds the wall clock a
    "add_months",  # the wall clock a, b months later
    "date_text",  # the wall clock a as 2026-01-31
    "timestamp_text",  # the wall clock a as 2026-01-31 09:30:00
    "store_date",  # a date in the engine's own type, for publishing
    "store_instant",  # an instant in the engine's own type, for publishing
]
Reading = Literal[
    "read_integer",  # a stored integer, in the form that expressions use
    "read_decimal",  # a stored decimal; NULL for NaN
    "read_float",  # a stored float; NULL for NaN
    "read_boolean",  # a stored boolean
    "read_text",  # stored text, which then compares by code point
    "read_binary",  # stored bytes
    "read_date",  # a stored date, as days
    "read_time",  # a stored time of day, as microseconds
    "read_duration",  # a stored interval, as microseconds
    "read_timestamp",  # a stored timestamp, by whichever of the next three fits its type
    "micros",  # one with no zone, as microseconds
    "read_instant",  # one with a zone, as microseconds since 1970 in UTC
    "read_nanos",  # one with nanoseconds, as microseconds with three decimals
    "read_array",  # a stored array
    "read_struct",  # a stored struct
    "read_map",  # a stored map
    "read_other",  # a stored value of any other type, as text
]
Nested = Literal[
    "array",  # an array of the operands, which may be NULL
    "size",  # the items in the array a
    "item",  # item b of the array a, from 1; NULL if there is none
    "compact",  # the array a without its NULLs
    "explode",  # in a SELECT, a row for each item of the array a
    "every",  # whether no item of the array a, as the variable b, makes c false
    "transform",  # the array of c for each item of a, as the variable b
    "field",  # the field of the struct a that `detail` names
    "map_get",  # the value of the map a at the key b; NULL if there is none
    "map_values",  # the values of the map a, as an array
    "sorted_keys",  # the keys of the map a, as a sorted array
    "to_json",  # the array, struct or map a as compact JSON text
    "sorted_json",  # the same, with its keys in order at every depth
]
Json = Literal[
    "json_parse",  # valid JSON text as the engine's JSON value
    "json_kind",  # object, array, string, number, boolean or null
    "json_field",  # the member of the object a that is named b
    "json_text",  # the string or number a as text
    "json_items",  # the items of the JSON array a, as an array
    "json_keys",  # the names in the object a, as an array
]
Aggregate = Literal[
    "count_rows",  # how many rows there are
    "count_if",  # in how many rows a is true
    "count_distinct",  # how many different values a has; like all that follow, it ignores NULL
    "approx_distinct",  # an estimate of that
    "sum_counts",  # the sum of counts; 0 over no rows
    "exact_sum",  # the sum of exact numbers, never rounded
    "float_sum",  # the sum of doubles
    "min",  # the least value
    "max",  # the greatest value
    "all",  # whether a is true in every row
    "any",  # whether a is true in some row
    "var_samp",  # the variance, divided by n - 1
    "var_pop",  # the variance, divided by n
    "corr",  # Pearson's correlation of a and b
    "quantile",  # the quantile b of a, interpolated
    "approx_quantile",  # an estimate of that
]
Primitive = Literal[Comparison, Arithmetic, Logic, Structure, Numbers, Texts, Times, Reading, Nested, Json, Aggregate]
"""What a dialect must either spell, or list under `lacks`."""

Leaf = Literal[
    "column",  # the stored column at the position in `detail`
    "row_position",  # the row's place in the data, from 0; only where the source has origins
    "element",  # each item of the array a, on a row of its own
    "output",  # the key or aggregate in `detail`, of a grouping
    "slot",  # the column at the position in `detail`, of a union or of a user's SELECT
]
"""What a relation supplies."""
Planned = Literal[
    "lookup",  # a value of the group whose keys are the operands; the compiler makes it a join
    "rows",  # a whole SELECT; `detail` has its relation and its values
    "python",  # where a holds, the verdict of the Call in `detail` on the other operands; the engine spells it
    "kll",  # a sketch of the quantiles of a, built in this process for a stored state
    "hll",  # the same, of its different values
]
"""What never reaches a dialect."""
Op = Literal[Primitive, Leaf, Planned]

PRIMITIVES: frozenset[Primitive] = frozenset(get_args(Primitive))
AGGREGATES: frozenset[Op] = frozenset(get_args(Aggregate))
READINGS: frozenset[Op] = frozenset(get_args(Reading))
LEAVES: frozenset[Op] = frozenset(get_args(Leaf))
LIFTED: frozenset[Op] = frozenset(["shared", "window", "lookup"])
"""Computed once, in a projection below their users."""
