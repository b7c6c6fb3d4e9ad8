"""Bounds as a person would write them."""

import math

ROUND = (1, 1.2, 1.5, 2, 2.5, 3, 4, 5, 6, 8, 10)


def rounded(number: float, up: bool, span: float = math.inf) -> float:
    """Outwards to a round number, with more digits where the span is narrow beside it."""
    if number == 0:
        return 0
    if number < 0:
        return -rounded(-number, not up, span)
    steps: list[float]
    if span < number / 4:
        power = math.floor(math.log10(span))
        digits = number / 10.0**power
        steps = [math.ceil(digits) if up else math.floor(digits)]
    else:
        power = math.floor(math.log10(number))
        steps = [0.8, *ROUND]
    candidates = [float(f"{step}e{power}") for step in steps]
    outside = [each for each in candidates if (each >= number if up else each <= number)] or [number]
    found = min(outside) if up else max(outside)
    return int(found) if found % 1 == 0 and found < 1e15 else found


def coarsely(number: float, up: bool) -> float:
    """Outwards to 1, 3, 10, 30 and so on, which gives away no more than an order of magnitude."""
    if number == 0:
        return 0
    if number < 0:
        return -coarsely(-number, not up)
    power = math.floor(math.log10(number))
    steps = [float(f"{step}e{power}") for step in (0.3, 1, 3, 10)]
    found = min(each for each in steps if each >= number) if up else max(each for each in steps if each <= number)
    return int(found) if 1 <= found < 1e15 else found
