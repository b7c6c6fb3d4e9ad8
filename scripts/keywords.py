"""Prints dq_ops/keywords.py: the keywords of each verb, in the types that users may pass."""

import inspect
from typing import get_args

from dq_ops.options import KEYWORDS, Keyword, Verb, keywords_of

HEADER = '''"""Each verb's keywords, for editors and type checkers. `make generated` writes this from options.py."""

from collections.abc import Mapping, Sequence
from datetime import date, timedelta
from typing import Any, TypedDict

from dq_ops.model.job import Job
from dq_ops.model.waiver import Waiver
'''
POSITIONAL = ("good_to", "bad_to", "bad_from", "overwrite")  # the verbs name these themselves


def accepted_type(how: Keyword) -> str:
    """As the source of its parser spells it."""
    source = " ".join(inspect.getsource(how.parse).split())
    return source.partition("given: ")[2].partition(") ->")[0].strip('", ')


def typed_dict(name: str, base: str, keywords: list[str]) -> str:
    lines = [f"class {name}({base}, total=False):"]
    for keyword in keywords:
        lines += [f"    {keyword}: {accepted_type(KEYWORDS[keyword])}", f'    """{KEYWORDS[keyword].help}"""']
    return "\n".join(lines if keywords else [*lines, "    pass"])


def main() -> None:
    """Each verb extends the widest of those before it that has nothing more, so that little is said twice."""
    taken = {verb: [name for name in keywords_of(verb) if name not in POSITIONAL] for verb in get_args(Verb)}
    classes, done = [], {"TypedDict": []}
    for verb in sorted(taken, key=lambda verb: len(taken[verb])):
        bases = [name for name, has in done.items() if set(has) <= set(taken[verb])]
        base = max(bases, key=lambda name: len(done[name]))
        name = f"{verb.title().replace('_', '')}Keywords"
        classes.append(typed_dict(name, base, [keyword for keyword in taken[verb] if keyword not in done[base]]))
        done[name] = taken[verb]
    print(HEADER, *classes, sep="\n\n")


if __name__ == "__main__":
    main()
