"""Addresses and errors' texts, made safe to show."""

import re

# A password may hold any character, so all from a colon to the last @ goes. On the web, the colon may be a port's: the
# @ is then the path's if it starts a step, or is in the last. In Azure's URLs, a name before the @ is the container.
WEB_PATH = r"(?:(?<=http://)|(?<=https://))[^/\s:@]*:\d+/(?:(?:[^@\s]*/)?@|[^@\s]*@[^/\s]*\.[a-z]+(?![^\s?]))"
CREDENTIALS = rf"(?<=://)(?!{WEB_PATH}|\[)(?:[^/\s:]*:(?:(?!\s\w+://).)*\s*@|[^/\s]*@)"
CONTAINER = (
    r"\b(?:abfss?|wasbs?)://[\w-]+@[\w.-]+\.(?:windows\.net|microsoft\.com|chinacloudapi\.cn|usgovcloudapi\.net)"
)
# In ?password=a@b, the @ would pass for the end of the credentials. In user:a?pwd=b@host it is, so both sides go.
AT_IN_OPTION = r"(?i)(?<=://)[^\s?]*\?\S*(?:password|passwd|pwd|secret|token)=\S*@\S*"
QUERY = r"(://[^\s?]*)\?\S*=\S*"
MISTYPED_URL = r"(?<![\w/:])((?:jdbc:)?(?:postgres|mysql|oracle|mssql)[\w+:]*?:/?)(?!/)[^\s@/:]+[:/](?!/)\S*@"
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
    return re.sub(SECRET_SETTING, r"\1=***", re.sub(QUERY, r"\1", anonymous))
