"""What can be told from the subject of a check by its shape."""

import re
import sys
from collections.abc import Iterable
from pathlib import PurePosixPath

from foldwork.acceptance.reading.terms import (
    Term,
    called,
    dotted,
    positional,
    walk,
)

STAND_IN = re.compile(r"(?i)fake|stub|mock|dummy")
# Operations that throw away part of a result before it is compared.
_LOSSY = re.compile(
    r"(?i)(to_?)?(round|floor|ceil|trunc|abs|int|bool(ean)?|min|max|clamp|sort(ed)?|set|(lower|upper)(_?case)?|fixed"
    r"|[lr]?strip|trim\w*|replace\w*|sub(str(ing)?)?|slice|split|filter|unwrap_or\w*|or_?else|any|anything|\w+containing)"
)
_LIBRARIES = sys.stdlib_module_names | {"fs", "path", "util", "ioutil", "strings", "strconv", "bytes", "fmt"}
_LIBRARIES |= {"std", "java"}


def is_library_call(term: Term) -> bool:
    return term.op == "call" and term.args[0].op == "name" and is_library_name(term.args[0])


def is_library_name(term: Term) -> bool:
    return (term.link or "").partition(".")[0] in _LIBRARIES


def is_output(subject: Term) -> bool:
    """What the last step printed, whether a buffer or the runner caught it."""
    return dotted(subject).endswith(("StringIO.getvalue", "readouterr.out"))


def spine(term: Term) -> list[Term]:
    """The operations that lead from a value to the subject: each one's receiver, or else its first argument."""
    chain = [term]
    while term.args and len(chain) < 30:
        plain_call = term.op == "call" and term.args[0].op == "name" and len(term.args) > 1
        term = term.args[1 if plain_call or term.op == "if" else 0]
        chain.append(term)
    return chain


def head_of(term: Term) -> str:
    return next((called(part) for part in spine(term) if called(part)), "")


def lossy(parts: Iterable[Term]) -> set[str]:
    found = set()
    for part in parts:
        if _LOSSY.fullmatch(called(part)) or part.op in ("if", "either") or part.is_op("or", "??", "*", "//", "%"):
            found.add(called(part) or part.text or part.op)
        elif part.op == "index" and part.args[-1].op == "slice":
            found.add("slice")
        elif len(positional(part)) == {"get": 2, "getOrDefault": 2, "getattr": 3}.get(called(part)):
            found.add("default")
    return found


def scratch_names(before: Term, after: Term) -> set[Term]:
    """The names of temporary files, of the endings that both terms have."""
    old = {it.args[0] for it in walk(before) if it.op == "scratch"}
    new = {it.args[0] for it in walk(after) if it.op == "scratch"} if old else set()
    endings = {PurePosixPath(it.text).suffix for it in old} & {PurePosixPath(it.text).suffix for it in new} - {""}
    return {it for it in old | new if PurePosixPath(it.text).suffix in endings}
