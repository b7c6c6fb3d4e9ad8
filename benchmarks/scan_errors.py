"""Errors of the kinds that real tables have, placed as real ones are: in bursts, by source, or here and there.

A kind is a function of a table, a column and a random generator. It gives a function from a cell's text and row to the
spoilt text, or None if the column cannot have such an error.
"""

import re
import string

import pandas as pd

PLACEHOLDERS = ["N/A", "n/a", "NULL", "unknown", "?", "-", "TBD", "missing", "#N/A", "see notes", "999999"]
UNITS = ["{} kg", "{}m", "${}", "{}%", "{} ft", "{} USD"]
SPELLINGS = [
    ["{} kg", "{} kg.", "{} kilos", "{}kg", "{} KG"],
    ["{} min", "{} mins", "{} minutes", "{} min.", "{} Min. approx"],
    ["{} lb", "{} lbs", "{} lbs.", "{} pounds"],
    ["{} l", "{} L", "{} litres", "{} ltr"],
]
FACTORS = [2.54, 1 / 2.54, 2.2046, 1 / 2.2046, 3.281, 12, 1 / 12, 60, 100, 0.01, 1000, 0.001]
AROUND_A_TIME = ["{} (estimated)", "12/02/2021 {}", "Thu {}", "{} Dec 1", "about {}", "{} delayed", "2021-03-04 {}"]
SHEET_DATES = ["{day}-{name}", "{name}-{day:02}", "{month}/{day}/2021", "2021-{month:02}-{day:02}"]
MONTHS = ["Jan", "Feb", "Mar", "Apr", "May", "Jun", "Jul", "Aug", "Sep", "Oct", "Nov", "Dec"]
NUMBER, DATE = r"-?\d+(\.\d+)?", r"\d{4}-\d\d-\d\d.*"
SITES = ["ash", "birch", "cedar", "elm", "fir", "hazel", "larch", "maple", "oak", "pine", "rowan", "yew"]
MOST_COLUMNS = 5
THINGS = 150


def mostly(values, pattern):
    return values.dropna().str.fullmatch(pattern).mean() > 0.95


def is_measure(values):
    return mostly(values, NUMBER) and values.nunique() >= 10


def is_words(values):
    return mostly(values, r".*[A-Za-z].*") and not mostly(values, DATE)


def is_determined(table, column):
    """Whether some other column, with five rows a value, determines it exactly."""
    values = table[column].dropna()
    if values.nunique() < 2 or values.value_counts(normalize=True).iloc[0] > 0.9:
        return False
    for key in table.columns.drop(column):
        groups = values.groupby(table[key])
        rows = groups.size().sum()
        if 1 < groups.ngroups <= rows / 5 and rows > 0.9 * len(values) and groups.nunique().max() == 1:
            return True
    return False


def typo(text, rng):
    at = rng.choice([n for n, character in enumerate(text) if character.isalpha()] or [0])
    letter = rng.choice(string.ascii_uppercase if text[at : at + 1].isupper() else string.ascii_lowercase)
    head, tail = text[:at], text[at + 1 :]
    swapped = head + tail[:1] + text[at : at + 1] + tail[1:]
    return rng.choice([head + tail, head + letter + tail, head + letter + text[at:], swapped])


def typos(table, column, rng):
    return (lambda text, row: typo(text, rng)) if is_words(table[column]) else None


def code_typos(table, column, rng):
    """In a short code that another column determines."""
    if mostly(table[column], r"[A-Za-z]\w{1,3}") and is_determined(table, column):
        return lambda text, row: typo(text, rng)
    return None


def stray_units(table, column, rng):
    unit = rng.choice(UNITS)
    return (lambda text, row: unit.format(text)) if is_measure(table[column]) else None


def quantities(table, column, rng):
    """Every number has its unit, spelt in several ways."""
    spellings = rng.choice(SPELLINGS)
    weights = [rng.uniform(0.2, 1) ** 2 for _ in spellings]
    return (lambda text, row: rng.choices(spellings, weights)[0].format(text)) if is_measure(table[column]) else None


def mixed_units(table, column, rng):
    """Only by a factor that takes the middle 90% of the numbers clear of where they were."""
    if not is_measure(table[column]):
        return None
    low, high = pd.to_numeric(table[column], errors="coerce").quantile([0.05, 0.95])
    factors = [factor for factor in FACTORS if low > 0 and max(factor, 1 / factor) > 1.5 * high / low]
    if not factors:
        return None
    factor = rng.choice(factors)
    return lambda text, row: f"{float(text) * factor:.3f}".rstrip("0").rstrip(".")


def placeholders(table, column, rng):
    spellings = rng.sample(PLACEHOLDERS, rng.randint(1, 3))
    return lambda text, row: rng.choice(spellings)


def formats(table, column, rng):
    """Another date format, a decimal comma, other separators or another case."""
    values = table[column]
    if mostly(values, DATE):
        format = rng.choice(["%d/%m/%Y", "%b %d, %Y", "%Y%m%d"])
        return lambda text, row: pd.Timestamp(text).strftime(format)
    if mostly(values, NUMBER):
        return (lambda text, row: text.replace(".", ",")) if mostly(values, r".*\..*") else None
    if mostly(values, r".*\w[-_:/]\w.*"):
        return lambda text, row: re.sub("[-_:/]", ".", text)
    if mostly(values, r".*[A-Z].*"):
        return lambda text, row: text.lower()
    return (lambda text, row: text.upper()) if mostly(values, r".*[a-z].*") else None


def dependencies(table, column, rng):
    """Another of the column's own values."""
    pool = table[column].dropna().tolist()
    return (lambda text, row: rng.choice(pool)) if is_determined(table, column) else None


def run_in(table, column, rng):
    """The value of the next column follows the cell's own."""
    place = table.columns.get_loc(column) + 1
    if place == len(table.columns) or not is_words(table[column]):
        return None
    neighbour = table.iloc[:, place]
    separator = rng.choice([" ", " ", ", ", ";"])
    return lambda text, row: text if neighbour[row] is None else text + separator + neighbour[row]


def sheet_dates(table, column, rng):
    """A short value that a spreadsheet took for a date."""
    if not mostly(table[column], r".{1,10}") or mostly(table[column], DATE):
        return None
    format = rng.choice(SHEET_DATES)
    dates = {}
    for text in table[column].dropna().unique():
        month = rng.randint(1, 12)
        dates[text] = format.format(day=rng.randint(1, 28), month=month, name=MONTHS[month - 1])
    return lambda text, row: dates[text]


def stray_times(table, column, rng):
    additions = rng.sample(AROUND_A_TIME, rng.randint(1, 3))
    return (lambda text, row: rng.choice(additions).format(text)) if column == "clock" else None


KINDS = [
    *[typos, code_typos, stray_units, quantities, mixed_units, placeholders],
    *[formats, dependencies, run_in, sheet_dates, stray_times],
]


def with_clock(table, rng):
    """Few of the tables have a time of day, so each gets one."""
    times = [(rng.randrange(24), rng.randrange(60)) for _ in table.index]
    if rng.random() < 0.5:
        return table.assign(clock=[f"{hour:02}:{minute:02}" for hour, minute in times])
    return table.assign(clock=[f"{hour % 12 or 12}:{minute:02} {'AP'[hour // 12]}M" for hour, minute in times])


def choose_rows(sources, rate, rng):
    """In up to three bursts, or from the worst sources, or anywhere."""
    count = round(rate * len(sources))
    way = rng.choice(["bursts", "sources", "anywhere"])
    if way == "anywhere":
        return rng.sample(range(len(sources)), count)
    if way == "sources":
        rank = {source: rng.random() for source in sorted(set(sources))}
        worst = sorted(range(len(sources)), key=lambda row: rank[sources[row]])
        return rng.sample(worst[: round(1.5 * count)], count)
    bursts = rng.randint(1, 3)
    starts = [rng.randrange(len(sources) - count // bursts) for _ in range(bursts)]
    return sorted({row for start in starts for row in range(start, start + count // bursts)})


def spoil(table, rate, rng):
    """The right table, the spoilt one, and the kind of error in each spoilt cell. Up to five columns have one kind."""
    table = with_clock(table, rng)
    sources = [rng.randrange(8) for _ in table.index]
    table = table.assign(feed=[f"feed {source}" for source in sources]).astype(object)
    spoilt = table.copy()
    truth = {}
    free = [column for column in table.columns[:-1] if table[column].notna().mean() > 0.5]
    used = 0
    for kind in rng.sample(KINDS, len(KINDS)):
        rng.shuffle(free)
        column, change = next(((name, change) for name in free if (change := kind(table, name, rng))), (None, None))
        if column is None:
            continue
        free.remove(column)
        for row in table.index if kind is quantities else choose_rows(sources, rate, rng):
            text = table.at[row, column]
            if text is not None and (wrong := change(text, row)) != text:
                spoilt.at[row, column] = wrong
                truth[row, column] = kind.__name__
        used += 1
        if used == MOST_COLUMNS:
            break
    return table, spoilt, truth


def merge(table, rate, rng):
    """As `spoil`, for a table in which several sources report each thing, and disagree in up to three columns.

    Some sources are far worse than others, and some copy another's mistakes. In one table of three no column names
    the source. One more column truly varies within a thing, and has no errors.
    """
    things = table.sample(min(len(table), THINGS), random_state=rng.randrange(1000)).reset_index(drop=True)
    names = [f"{word}.example" for word in SITES[: rng.randint(6, 12)]]
    reports = [(thing, name) for name in names for thing in things.index if rng.random() < 0.8]
    right = things.loc[[thing for thing, _ in reports]].reset_index(drop=True)
    right.insert(0, "thing", [f"T-{1000 + thing}" for thing, _ in reports])
    if rng.random() < 2 / 3:
        right.insert(0, "site", [name for _, name in reports])
    right["stock"] = [str(thing % 7 * 3 + rng.randrange(6)) for thing, _ in reports]
    right = right.astype(object)

    spoilt = right.copy()
    truth = {}
    varied = [name for name in things if things[name].notna().mean() > 0.9 and things[name].nunique() >= 5]
    badness = {name: rng.choice([0.1, 0.5, 1.5, 1.9]) for name in names}
    scale = rate * len(names) / sum(badness.values())
    for column in rng.sample(varied, min(len(varied), 3)):
        pool = things[column].dropna().tolist()
        copied = [rng.choice(pool) for _ in things.index]
        copiers = rng.sample(names, len(names) // 3)
        gaps = rng.choice([0, 0.2, 0.5])
        for row, (thing, name) in enumerate(reports):
            if right.at[row, column] is None or rng.random() >= scale * badness[name]:
                continue
            wrong = copied[thing] if name in copiers else rng.choice(pool)
            if rng.random() < gaps:
                wrong = None
            if wrong != right.at[row, column]:
                spoilt.at[row, column] = wrong
                truth[row, column] = "gaps" if wrong is None else "disagreement"
    return right, spoilt, truth
