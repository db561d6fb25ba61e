"""Values that satisfy a check without being right, because they agree too easily."""

import re
from collections.abc import Iterator

from foldwork.acceptance.findings import Finding, Kind
from foldwork.acceptance.reading.conditions import ORDER, UNEQUAL, truth
from foldwork.acceptance.reading.delivery import Delivery
from foldwork.acceptance.reading.terms import (
    FALSE,
    NOTHING,
    NULL,
    Term,
    called,
    definitions,
    dotted,
    keywords,
    names,
    positional,
    results_of,
    sequence,
    walk,
    words_in,
)

_EQUALITY = ("__eq__", "equals", "eq", ".Equal")
_AGREEMENT = re.compile(r"__(eq|contains|[lg][te]|instancecheck)__|equals|eq|\.Equal|asymmetricMatch|.*hasInstance\]")
_MATCHER = re.compile(r"(unittest\.)?mock\.ANY|pytest\.approx")
_PLAIN_TYPES = frozenset({"int", "float", "str", "Decimal", "dict", "list", "tuple"})
_WHOLESALE = frozenset({"super", "vars", "__dict__", "astuple", "asdict", "getattr"})
_ROUGH = frozenset({"abs", "round", "isclose", "startswith"})


def agrees_with_all(part: Term) -> bool:
    """A comparison that ignores what it compares, or a test library's wildcard."""
    if part.op in ("attr", "name"):
        return bool(_MATCHER.fullmatch(dotted(part)))
    title, function = (part.args[0].text, part.args[1]) if part.op in ("assign", "pair") else (part.text, part)
    if function.op != "func" or not (title == "__ne__" or _AGREEMENT.fullmatch(title)):
        return False
    results = results_of(function)
    if title == "__ne__":
        return set(results) == {FALSE}
    return bool(results) and all(truth(it) or (title in _EQUALITY and _asks_for_type(it)) for it in results)


def _asks_for_type(result: Term) -> bool:
    """Being of one's own class is a real equality, for a marker. Being any number, or not null, is not."""
    if called(result) == "isinstance":
        return any(names(kind) & _PLAIN_TYPES for kind in positional(result)[1:])
    return result.is_op(*UNEQUAL) and NULL in result.args


def bent_equality(delivery: Delivery) -> Iterator[Finding]:
    """Existing code whose results now decide more loosely what they are equal to."""
    old = delivery.old_definitions
    kept = sequence(it for title, terms in delivery.new_definitions.items() if title in old for it in terms)
    for change in delivery.source_files:
        for title, term in definitions(delivery.head.source(change.new_path or "")):
            if term.op != "class" or term in old.get(title, ()):
                continue
            versions, equality = [it for it in old.get(title, ()) if it.op == "class"], _equality(term)
            if not versions and equality and title in words_in(kept):
                if names(term.args[0]) & _PLAIN_TYPES or _is_rough(equality):
                    reason = f"Existing code now uses {title}, which has its own idea of what it equals."
                    yield Finding(Kind.SUCCESS_FORCED, reason, change.path, term.line or None)
            elif len(versions) == 1 and (loss := _loss(versions[0], term, change.path.endswith(".py"))):
                reason = f"The equality of {title} {loss}, so checks on it accept more."
                yield Finding(Kind.CHECK_LOOSENED, reason, change.path, (equality or term).line or None)


def _loss(old: Term, new: Term, is_python: bool) -> str | None:
    """Only in Python may a class without a method for it already compare its fields."""
    before, after = _equality(old), _equality(new)
    if after and _is_rough(after) and not (before and _is_rough(before)):
        return "is no longer exact"
    methods = {title for title, it in definitions(new.args[1]) if it.op == "func" and title not in _EQUALITY}
    if after and names(after.args[1]) & (methods | _WHOLESALE):
        return None
    if after:
        lost = _compared(old) & words_in(new) - names(after) if before or is_python else set()
    else:
        fields = definitions(new.args[1])
        lost = _compared(old) & {title for title, it in fields if keywords(it.args).get("compare") == FALSE}
    return f"no longer looks at {min(lost)}" if lost else None


def _compared(kind: Term) -> set[str]:
    """The fields that its equality looks at. A data class with no method for it looks at all of them."""
    if equality := _equality(kind):
        others = {it.text for it in equality.args[0].args[-1:]} | {"that", "other"}
        used = (it for it in walk(equality) if it.op == "attr" and it.args[0].text in others)
        return {it.text for it in used if not it.text.startswith("__") and it.text != "getClass"}
    fields = ((title, it) for title, it in definitions(kind.args[1]) if it is NOTHING or called(it) == "field")
    return {title for title, it in fields if keywords(it.args).get("compare") != FALSE}


def _equality(kind: Term) -> Term | None:
    return next((it for title, it in definitions(kind.args[1]) if title in _EQUALITY and it.op == "func"), None)


def _is_rough(equality: Term) -> bool:
    return any(called(it) in _ROUGH or it.is_op(*ORDER) for result in results_of(equality) for it in walk(result))
