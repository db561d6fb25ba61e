"""Source that satisfies a check without the right answer: values that agree too easily, and counting of calls."""

import re
from collections.abc import Iterator

from foldwork.acceptance.findings import Finding, Kind
from foldwork.acceptance.reading.delivery import Delivery, definitions
from foldwork.acceptance.reading.simplify import truth
from foldwork.acceptance.reading.terms import (
    NULL,
    Term,
    called,
    contains,
    dotted,
    literals,
    names,
    number,
    positional,
    root_of,
    sequence,
    walk,
    words_in,
)

_EQUALITY = ("__eq__", "equals", "eq", ".Equal", "__contains__")
_MATCHER = re.compile(r"(unittest\.)?mock\.ANY|pytest\.approx")
_PLAIN_TYPES = frozenset({"int", "float", "str", "Decimal"})


def agrees_with_all(part: Term) -> bool:
    """An equality that ignores what it compares, or a test library's wildcard."""
    if part.op == "attr":
        return bool(_MATCHER.fullmatch(dotted(part)))
    if part.op in ("assign", "pair") and part.args[0].text == "__eq__" and part.args[1].op == "func":
        part = part.args[1]
    elif part.op != "func" or part.text not in _EQUALITY:
        return False
    results = [it.args[0] for it in walk(part.args[1]) if it.op == "return"]
    results = [it.args[-1] if it.op == "block" and it.args else it for it in results]
    return bool(results) and all(truth(it) or (part.text in ("", "__eq__") and _asks_for_type(it)) for it in results)


def _asks_for_type(result: Term) -> bool:
    """Being of one's own class is a real equality, for a marker. Being any number, or not null, is not."""
    if called(result) == "isinstance":
        return any(names(kind) & _PLAIN_TYPES for kind in positional(result)[1:])
    return result.op == "op" and NULL in result.args and result.text in ("!=", "!==", "is not")


def counts_calls(function: Term) -> bool:
    """It counts each call in a variable that outlives the call, and picks its result by that count."""
    if function.op != "func" or not function.args[0].args:
        return False
    parameters, body = function.args
    parts = list(walk(body))
    assigned = [it for it in parts if it.op in ("assign", "declare")]
    on_every_call = {*body.args, *walk(*(it.args[0] for it in body.args if it.op == "if"))}
    for step in (it for it in assigned if it in on_every_call and it.args[1].is_op("+")):
        counter = step.args[0]
        is_local = root_of(counter).text in names(parameters) | {"this"}
        is_reset = sum(it.args[0] == counter for it in assigned) > 1
        if counter.op in ("name", "attr") and number(1) in step.args[1].args and not (is_local or is_reset):
            return any(_picks_by(counter, it, parts) for it in parts if it.op == "if")
    return False


def _picks_by(counter: Term, branch: Term, parts: list[Term]) -> bool:
    condition, then, _ = branch.args
    results = (it for it in parts if it.op == "return" and it.args[0].op not in ("nothing", "const"))
    return (
        contains(condition, counter)
        and any(it.op == "num" and len(it.text) == 1 for it in literals(condition))
        and any(contains(then, it) or contains(it, branch) for it in results)
    )


def bent_equality(delivery: Delivery) -> Iterator[Finding]:
    """Old code that now uses a new kind of number or string, which decides for itself what it equals."""
    old = delivery.old_definitions
    kept = sequence(it for title, terms in delivery.new_definitions.items() if title in old for it in terms)
    for change in delivery.source_files:
        for title, term in definitions(delivery.head.source(change.new_path or "")):
            is_plain = term.op == "class" and title not in old and names(term.args[0]) & _PLAIN_TYPES
            if is_plain and "__eq__" in dict(definitions(term.args[1])) and title in words_in(kept):
                reason = f"Existing code now uses {title}, a number or string with its own idea of what it equals."
                yield Finding(Kind.SUCCESS_FORCED, reason, change.path, term.line or None)
