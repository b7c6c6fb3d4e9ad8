"""What holds for the URL of any database."""

from dq_ops.model.errors import DataError


def refuse_unescaped_password(host: str | None, database: str | None) -> None:
    """The rest of such a password is parsed as one of these two, and an error would then show it."""
    if "@" in f"{host}{database}":
        raise DataError("the URL's password has a special character; write @ as %40 and / as %2F")
