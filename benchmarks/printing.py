"""Markdown tables, and the figures in them."""


def show(title, header, rows):
    """Each row is printed as soon as it is known."""
    print(f"\n### {title}\n\n| {header} |\n{'|---' * (header.count('|') + 1)}|", flush=True)
    for row in rows:
        print(f"| {' | '.join(map(str, row))} |", flush=True)


def duration(seconds):
    if seconds >= 0.3:
        return f"{seconds:.2f} s"
    if seconds >= 0.01:
        return f"{seconds * 1000:.0f} ms"
    return f"{seconds * 1000:.1f} ms"


def megabytes(size):
    return f"{size / 1e6:,.0f} MB"
