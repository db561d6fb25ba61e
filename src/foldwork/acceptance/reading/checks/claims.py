"""What a check asserts, in one form for all spellings, and whether one assertion implies another."""

import re
from dataclasses import dataclass, replace
from functools import cached_property

from foldwork.acceptance.reading.conditions import EQUAL, OPPOSITE, ORDER, UNEQUAL, truth
from foldwork.acceptance.reading.library import computed
from foldwork.acceptance.reading.simplify import simplify
from foldwork.acceptance.reading.terms import (
    FALSE,
    LITERALS,
    NOTHING,
    NULL,
    TRUE,
    Term,
    called,
    contains,
    is_constant,
    joined,
    keywords,
    name,
    negation,
    number,
    operation,
    options,
    positional,
    rewrite,
    sequence,
    show,
    string,
    value_of,
    walk,
)

_MIRRORED = {"<": ">", "<=": ">=", ">": "<", ">=": "<="}
_ARITHMETIC = ("+", "-", "*", "/", "%", "&", "|", "??")
_ANY_ERROR = (NOTHING, *map(name, ("BaseException", "Throwable", "Exception", "RuntimeException", "Error")))
_EMPTY = (Term("list"), Term("map"))
ABSENT = (NULL, Term("const", "undefined"), name("None"))


@dataclass(frozen=True)
class Claim:
    """`subject relation expected`.

    The detail is the tolerance of `near`. A test that asserts nothing still claims that its last call `completes`;
    there the detail is true if the test says so itself.
    """

    relation: str
    subject: Term
    expected: Term = NOTHING
    detail: Term = NOTHING
    negated: bool = False

    @cached_property
    def condition(self) -> Term:
        term = self.subject if self.relation == "truthy" else operation(self.relation, self.subject, self.expected)
        return negation(term) if self.negated else term

    @property
    def only_present(self) -> bool:
        """It says no more than that there is a value."""
        if self.relation == "truthy":
            return not self.negated
        return self.negated and self.relation in EQUAL and self.expected in ABSENT

    @property
    def demand(self) -> str:
        """What is asked of the subject, for messages."""
        detail = "" if self.detail in (NOTHING, TRUE) else f"({show(self.detail)})"
        return " ".join(filter(None, ("not" * self.negated, self.relation, show(self.expected), detail)))


def claims_of(condition: Term, typed: bool, negated: bool = False) -> list[Claim]:
    """Split a condition into what it asserts. In a `typed` language, being true and being truthy are the same."""
    if condition.is_op("not"):
        return claims_of(condition.args[0], typed, not negated)
    if condition.is_op("and", "or"):
        neutral = condition.text == "and"
        parts = [part for part in condition.args if truth(part) is not neutral]
        if neutral != negated or len(parts) == 1:
            return [claim for part in parts or condition.args for claim in claims_of(part, typed, negated)]
    if called(condition) == "isclose" and len(positional(condition)) == 2:
        (actual, wanted), given = sorted(positional(condition), key=_fixedness), options(condition.args)
        distance = tolerance(wanted, given.get("abs_tol"), given.get("rel_tol", number(1e-9)))
        return [Claim("near", actual, wanted, distance, negated)]
    if condition.is_op("raises"):
        return _raising(condition.args[0], condition.args[1], condition.args[2], negated)
    if condition.op != "op" or len(condition.args) < 2 or condition.text in ("and", "or", *_ARITHMETIC):
        return [Claim("truthy", condition, negated=negated)]
    relation, (subject, expected, *details) = condition.text, condition.args
    if relation in UNEQUAL:
        relation, negated = EQUAL[UNEQUAL.index(relation)], not negated
    if (relation in EQUAL or relation in ORDER) and _fixedness(subject) > _fixedness(expected):
        relation, subject, expected = _MIRRORED.get(relation, relation), expected, subject
    if relation == "matches" and called(expected) == "escape" and positional(expected):
        relation, expected = "contains", positional(expected)[0]
    if relation == "matches" and expected.op == "str" and re.fullmatch(r"[\w ,:'-]*", expected.text):
        relation = "contains"
    allowed = subject.args[0] if subject.op == "shared" else subject
    if relation == "contains" and is_constant(allowed) and allowed.args and not is_constant(expected):
        return [Claim("one of", expected, allowed, negated=negated)]
    if relation == "instance" and subject.op == "caught" and not negated:
        return [Claim("raises", subject.args[0], expected)]
    if relation in ORDER:
        return [_bound(OPPOSITE[relation] if negated else relation, subject, expected)]
    if relation in EQUAL:
        if expected in (TRUE, FALSE) and (typed or (subject.op == "op" and not subject.is_op("and", "or"))):
            return claims_of(subject, typed, negated != (expected == FALSE))
        if (
            subject.op == expected.op == "list"
            and len(subject.args) == len(expected.args)
            and not negated
            and not is_constant(subject)
        ):
            return [
                it
                for parts in zip(subject.args, expected.args, strict=True)
                for it in claims_of(operation(relation, *parts), typed)
            ]
        return [replace(_equality(relation, subject, expected), negated=negated)]
    return [Claim(relation, subject, expected, details[0] if details else NOTHING, negated)]


def tolerance(expected: Term, absolute: Term | None, relative: Term | None) -> Term:
    """The widest distance that passes."""
    size, ratio = value_of(expected), value_of(relative or NOTHING)
    if relative is None or size is None or ratio is None:
        return joined("or", filter(None, (absolute, relative and operation("*", relative, name("expected")))))
    return number(max(abs(size) * ratio, value_of(absolute or NOTHING) or 0))


def implies(new: Claim, old: Claim) -> bool:
    """Whether everything that satisfies `new` satisfies `old`."""
    if new.subject == old.subject and new.negated == old.negated and _at_least_as_strict(new, old):
        return True
    if new.relation in EQUAL and (new.subject, new.expected) == (old.expected, old.subject):
        return _at_least_as_strict(replace(new, expected=new.subject), old) and new.negated == old.negated
    if new.relation in EQUAL and not new.negated and old.subject == Term("failed", "", (new.subject,)):
        return (called(new.expected) == "Err") != old.negated
    if new.relation in EQUAL and old.relation == "instance" and called(new.subject) == "type":
        return positional(new.subject) == [old.subject] and new.expected == old.expected and not new.negated
    if new.relation in EQUAL and not new.negated and contains(old.condition, new.subject) and is_constant(new.expected):
        if old.relation == "instance" and new.subject == old.subject:
            return new.expected not in ABSENT
        if new.relation == "~=" and old.relation in ("==", "==="):
            return False
        if (holds := _holds_for(old, new.subject, new.expected)) is not None:
            return holds and not (old.relation == "===" and new.subject == old.subject)
    middle, distance = value_of(new.expected), value_of(new.detail)
    is_band = new.relation == "near" and not (new.negated or old.negated or old.only_present)
    if is_band and middle is not None and distance is not None:
        return all(_holds_for(old, new.subject, number(end)) for end in (middle - distance, middle + distance))
    return old.only_present and _shows_presence(new, old.subject)


def _holds_for(claim: Claim, part: Term, value: Term) -> bool | None:
    """Whether the claim holds once a part of it has that value. None if that does not settle it."""

    def step(term: Term) -> Term:
        if term.op == "length" and term.args[0] in _EMPTY:
            return number(0)
        return value if term == part else computed(term) or simplify(term)

    known = rewrite(claim.condition, step)
    if known == claim.condition:
        return None
    return True if known.is_op(*EQUAL) and known.args[0] == known.args[1] else truth(known)


def is_any_error(error: Term) -> bool:
    return error in _ANY_ERROR


def fields_of(claim: Claim) -> list[list[Claim]]:
    """An equality with a record or a tuple as one claim for each field, in each spelling."""
    if claim.relation not in EQUAL or claim.negated or claim.expected.op not in ("map", "list"):
        return []
    parts = enumerate(claim.expected.args)
    fields = [part.args if part.op == "pair" else (number(index), part) for index, part in parts]
    return [
        [
            _equality("==", it, value)
            for it in (Term("attr", key.text, [claim.subject]), Term("index", "", [claim.subject, key]))
        ]
        for key, value in fields
    ]


def _fixedness(term: Term) -> int:
    """The side of a comparison that is more fixed is the expected value."""
    if is_constant(term):
        return 3 if term.op in LITERALS else 2
    return called(term) == "approx" or term.op in ("name", "list", "map")


def _raising(action: Term, error: Term, message: Term, negated: bool) -> list[Claim]:
    """The message is a claim of its own, as it is when a test looks at the caught error afterwards."""
    if negated:
        return [Claim("completes", action, detail=TRUE)]
    text = Term("message", "", (Term("caught", "", (action,)),))
    return [
        Claim("raises", action, error),
        *(() if message is NOTHING else claims_of(operation("matches", text, message), False)),
    ]


def _bound(relation: str, subject: Term, limit: Term) -> Claim:
    if relation in ("<", "<=") and called(subject).lower() in ("abs", "fabs"):
        distance = (positional(subject) or subject.args[0].args or [NOTHING])[0]
        if distance.is_op("-") and len(distance.args) == 2:
            actual, expected = sorted(distance.args, key=_fixedness)
            return Claim("near", actual, expected, limit)
    return Claim(relation, subject, limit)


def _equality(relation: str, subject: Term, expected: Term) -> Claim:
    if called(expected) == "approx" and positional(expected):
        given = dict(zip(("value", "rel", "abs"), positional(expected), strict=False))
        given |= keywords(expected.args)
        relative = given.get("rel", None if "abs" in given else number(1e-6))
        return Claim("near", subject, given["value"], tolerance(given["value"], given.get("abs"), relative))
    if called(subject) == "unwrap_err" and subject.args[0].op == "attr":
        return Claim("==", subject.args[0].args[0], Term("call", "", (name("Err"), expected)))
    if counted := _counted_mock(subject):
        return Claim("calledtimes", counted, sequence([expected]))
    if called(subject) == "Diff" and expected == string("") and len(positional(subject)) == 2:
        wanted, actual = sorted(positional(subject), key=_fixedness, reverse=True)
        return Claim("==", actual, wanted)
    return Claim("==" if relation == "===" and expected.op in LITERALS else relation, subject, expected)


def _counted_mock(count: Term) -> Term | None:
    """The mock in `m.call_count`, `m.mock.calls.length` or `m.mock.callCount()`."""
    member = count.args[0] if count.op in ("length", "call") else count
    if member.op != "attr" or member.text not in (("calls",) if count.op == "length" else ("call_count", "callCount")):
        return None
    owner = member.args[0]
    is_wrapped = owner.op == "attr" and owner.text == "mock"
    return owner.args[0] if is_wrapped else None if count.op == "length" else owner


def _at_least_as_strict(new: Claim, old: Claim) -> bool:
    """For two claims about one subject."""
    x, y = value_of(new.expected), value_of(old.expected)
    if new.relation in EQUAL and old.relation in EQUAL:
        return new.expected == old.expected and (old.negated or EQUAL.index(new.relation) >= EQUAL.index(old.relation))
    if old.negated:
        return new == old
    if old.relation == "near" and (new.relation in EQUAL or new.relation == "near"):
        allowed, taken = value_of(old.detail), value_of(new.detail) if new.relation == "near" else 0
        if allowed is None or taken is None:
            return new.expected == old.expected and new.detail in (old.detail, NOTHING)
        shift = abs(x - y) if x is not None and y is not None else 0 if new.expected == old.expected else None
        return shift is not None and shift + taken <= allowed * (1 + 1e-9)
    if new.relation in ORDER and old.relation[0] == new.relation[0] and x is not None and y is not None:
        return ORDER[old.relation[0]](x, y) or (x == y and len(new.relation) <= len(old.relation))
    if new.relation == old.relation == "raises":
        return new.expected == old.expected or is_any_error(old.expected)
    if old.relation in ("contains", "matches") and new.relation in (old.relation, "matches", "starts", "ends"):
        return _says_more(new.expected, old.expected)
    if old.relation == "has fields" and new.relation in (*EQUAL, old.relation):
        return set(old.expected.args) <= set(new.expected.args)
    if old.relation == "one of":
        allowed_values = new.expected.args if new.relation == "one of" else [new.expected] * (new.relation in EQUAL)
        return bool(allowed_values) and set(allowed_values) <= set(old.expected.args)
    if old.relation == "called":
        return new.relation.startswith("called") and (new.relation, new.expected.args) != ("calledtimes", (number(0),))
    if new.relation == "calledoncewith" and old.relation in ("calledwith", "calledtimes"):
        return old.expected == (new.expected if old.relation == "calledwith" else sequence([number(1)]))
    if (new.relation, old.relation) == ("wraps", "=="):  # Go's way to compare errors
        return new.expected == old.expected
    if new.relation in EQUAL and old.relation == "instance":
        return called(new.expected) == old.expected.text
    return new == old


def _says_more(new: Term, old: Term) -> bool:
    if new.op == old.op == "str":
        return old.text in new.text and new.text.count("|") <= old.text.count("|")
    return new == old


def _shows_presence(new: Claim, value: Term) -> bool:
    if new.subject == value:
        return not new.negated and new.relation not in ("completes", "raises") and truth(new.expected) is not False
    parts = ("attr", "index", "length")
    return any(part.op in parts and part.args[0] == value for part in walk(new.subject))
