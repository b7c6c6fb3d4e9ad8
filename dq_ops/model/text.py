"""Users' text, made fit to show."""


def printable(given: object) -> str:
    """One line that moves no cursor and reorders no text: control and invisible characters are spelled out."""
    text = str(given)
    return text if text.isprintable() else "".join(c if c.isprintable() else repr(c)[1:-1] for c in text)
