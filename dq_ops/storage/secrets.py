"""Addresses and errors' texts, made safe to show."""

import re

# A password may hold any character, even a line break, so all from a colon to the last @ goes. On the web, the colon
# may be a port's: the @ is then the path's if it starts a step, or is in the last. In Azure's URLs, a name before the @
# is the container.
WEB_PATH = r"(?:(?<=http://)|(?<=https://))[^/\s:@]*:\d+/(?:(?:[^@\s]*/)?@|[^@\s]*@[^/\s]*\.[a-z]+(?![^\s?]))"
PASSWORD = r"(?s:(?!\s\w+://).)*\s*@"
CREDENTIALS = rf"(?<=://)(?!{WEB_PATH}|\[)(?:[^/\s:]* *:{PASSWORD}|[^/\s]*@)"
CONTAINER = (
    r"\b(?:abfss?|wasbs?)://[\w-]+@[\w.-]+\.(?:windows\.net|microsoft\.com|chinacloudapi\.cn|usgovcloudapi\.net)"
)
# In ?password=a@b, the @ would pass for the end of the credentials. In user:a?pwd=b@host it is, so both sides go.
AT_IN_OPTION = r"(?is)(?<=://)[^\s?]*\?\S*(?:password|passwd|pwd|secret|token)=.*@.*"
# A space does not show where such a password ends, so all that follows goes.
PASSWORD_OPTION = r"(?is)([?&]\w*(?:password|passwd|pwd)=).*"
QUERY = r"(://[^\s?]*)\?\S*=\S*"
DATABASE = r"(?:jdbc:)?(?:postgre|mysql|mariadb|oracle|mssql|trino|snowflake|redshift)[\w+:]*?"
# With anything but :// before the user. Oracle has a slash before the password.
MISTYPED_URL = rf"(?<![\w/:])({DATABASE}(?::/?|:/{{3,}}|: +/+|(?<!:)//))[^\s@/:?]+[:/](?!/){PASSWORD}"
# As in libpq's host=... password=..., or ODBC's ;PWD=...; but a folder may be named token=1.
SECRET_SETTING = (
    r"(?i)(?<![/\w])(\w*(?:password|passwd|pwd|secret|token|accountkey))\s*=\s*"
    r"""(?:'(?:\\.|[^'])*'|"[^"]*"|\{[^}]*\}|\S+)"""
)


def without_secrets(text: object) -> str:
    """The text without the credentials and the query of each URL in it, and without settings such as password=."""
    anonymous = re.sub(AT_IN_OPTION, "***", str(text))
    anonymous = re.sub(f"({CONTAINER})|{CREDENTIALS}", lambda found: found[1] or "", anonymous)
    anonymous = re.sub(MISTYPED_URL, r"\1", anonymous)
    anonymous = re.sub(PASSWORD_OPTION, r"\1***", anonymous)
    anonymous = re.sub(QUERY, r"\1", anonymous)
    return re.sub(SECRET_SETTING, r"\1=***", anonymous)
