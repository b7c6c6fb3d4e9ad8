"""Users' text, made fit to show."""

import re

# A backslash would not stop GitHub from making a link, a mention or an emoji of a word; only a code span does.
MARKUP = re.compile(r"[\\`\[\]&|~@#$]|(?<![^\W_])_|_(?![^\W_])|<(?!=?$)|\S\*|\*\S|:\S|www\.", re.IGNORECASE)


def printable(given: object) -> str:
    """One line that moves no cursor and reorders no text: control and invisible characters are spelled out."""
    text = str(given)
    return text if text.isprintable() else "".join(c if c.isprintable() else repr(c)[1:-1] for c in text)


def code_span(given: object) -> str:
    text = printable(given)
    fence = "`" * (max(map(len, re.findall("`+", text)), default=0) + 1)
    return f"{fence} {text} {fence}" if "`" in text or text != text.strip() or not text else f"`{text}`"


def prose(text: str) -> str:
    """As Markdown that shows just these words."""
    return " ".join(code_span(word) if MARKUP.search(word) else word for word in printable(text).split())


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'s' * (count != 1)}"
