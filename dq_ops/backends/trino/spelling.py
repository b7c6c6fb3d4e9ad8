"""Small pieces of Trino's SQL."""

from collections.abc import Sequence

LONG = 200
MOST_ITEMS = 250  # of 254 in one ARRAY[...]


def string(text: str) -> str:
    return "'" + text.replace("'", "''") + "'"


def array(items: Sequence[str]) -> str:
    parts = [f"ARRAY[{', '.join(items[start : start + MOST_ITEMS])}]" for start in range(0, len(items), MOST_ITEMS)]
    return f"({' || '.join(parts or ['ARRAY[]'])})"


def once(template: str, *operands: str) -> str:
    """The template filled in. A long operand that it repeats is bound to a name, or nesting would double the text."""
    repeated = (operand for number, operand in enumerate(operands) if template.count(f"{{{number}}}") > 1)
    if all(len(operand) < LONG for operand in repeated):
        return template.format(*operands)
    if len(operands) == 1:
        return f"transform(ARRAY[{operands[0]}], bound -> {template.format('bound')})[1]"
    names = [f"bound[{number}]" for number in range(1, len(operands) + 1)]
    return f"transform(ARRAY[ROW({', '.join(operands)})], bound -> {template.format(*names)})[1]"


def float_digits(value: str) -> str:
    """As Java writes them. A cast would keep only seven of a REAL's."""
    return once("IF({0} IS NOT NULL, format('%s', {0}))", value)


def shortest_digits(value: str, type: str) -> str:
    """Java 17 gives some very large and very small floats more digits than they need, as 9.999999999999999E22."""
    tries = "transform(sequence(0, 16), places -> format('%.' || CAST(places AS VARCHAR) || 'e', {0}))"
    shortest = f"element_at(filter({tries}, digits -> CAST(digits AS {type}) = {{0}}), 1)"
    is_far = "abs({0}) >= 1e15 OR (abs({0}) < 1e-30 AND {0} <> 0)"
    # Bound to a name, since a lambda cannot hold an aggregate.
    chosen = f"IF({is_far}, {shortest}, {float_digits('{0}')})".format("number")
    return f"transform(ARRAY[{value}], number -> {chosen})[1]"


def without_exponent(value: str) -> str:
    return f"rtrim(CAST(CAST({float_digits(value)} AS DECIMAL(38, 22)) AS VARCHAR), '0')"
