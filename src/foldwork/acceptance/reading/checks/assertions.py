"""The vocabulary of assertion libraries. Each call becomes a condition, so that libraries can be compared."""

import re
from collections.abc import Sequence

from foldwork.acceptance.reading.checks.claims import tolerance
from foldwork.acceptance.reading.simplify import simplify
from foldwork.acceptance.reading.tables import from_json
from foldwork.acceptance.reading.terms import (
    FALSE,
    NOTHING,
    NULL,
    TRUE,
    Term,
    called,
    keywords,
    name,
    negation,
    number,
    operation,
    options,
    positional,
    sequence,
    value_of,
)


def _table(entries: dict[str, str]) -> dict[str, str]:
    return {word: meaning for meaning, words in entries.items() for word in words.split()}


# Words are in lower case, without underscores and without `assert`, `to`, `be`, `is`, `has` and the like.
_RELATIONS = _table(
    {
        "==": "equal equals eq eql equalto deepstrictequal arrayequals iterableequals listequal dictequal tupleequal "
        "setequal sequenceequal multilineequal containsexactly deepequal",
        "===": "be is same sameas sameinstanceas strictequal",
        "!=": "ne",
        "<": "less lessthan below lt",
        "<=": "lessequal lessorequal lessthanorequal lessthanorequalto most atmost",
        ">": "greater greaterthan above gt",
        ">=": "greaterequal greaterorequal greaterthanorequal greaterthanorequalto least atleast",
        "in": "in",
        "contains": "contain contains include includes containsstring containequal",
        "starts": "startswith",
        "ends": "endswith",
        "matches": "match matches regex",
        "instance": "instance instanceof",
        "wraps": "erroris",
        "has fields": "matchobject partialdeepstrictequal like",
        "length": "length lengthof len size",
    }
)
_STATES = {
    **dict.fromkeys(("null", "none", "nil", "noerror", "iferror"), ("==", NULL)),
    "error": ("!=", NULL),
    "undefined": ("==", Term("const", "undefined")),
    "defined": ("!=", Term("const", "undefined")),
    "zero": ("==", number(0)),
    "empty": ("length", number(0)),
    "called": ("called", NOTHING),
    "calledonce": ("calledtimes", sequence([number(1)])),
}
_TRUTHY = ("", "ok", "truthy", "true", "strict")
_NEAR = ("almostequal", "closeto", "indelta", "approximately")
_RAISES = re.compile(r"(raises|warns)(regex)?|throws?(error|exactly|async)?|rejects?|panics")
_FILLERS = re.compile(r"^(?:debug)?(?:assert)?(?:to(?=.))?(?:have|has(?=size))?(?:been|be(?=.)|is(?=.))?")
_NEGATION = re.compile(r"^(?:doesnot|not)(?=.)")
_REMARKS = ("as", "describedAs", "withFailMessage", "overridingErrorMessage", "withContext", "that")
ENTRY_POINTS = (
    *("expect", "should", "verify", "expectTypeOf"),
    *("assertThat", "assertThatThrownBy", "assertThatExceptionOfType", "assertWithMessage"),
)
PROPERTIES = ("true", "false", "null", "undefined", "ok", "empty", "exist", "called", "calledOnce", "NaN")


def is_known(word: str) -> bool:
    word = _NEGATION.sub("", _plain(word))
    return word in (*_RELATIONS, *_STATES, *_TRUTHY, *_NEAR, "false", "falsy", "snapshot") or is_about_raising(word)


def is_about_raising(word: str) -> bool:
    return bool(_RAISES.fullmatch(_plain(word)))


def plain_call(word: str, arguments: Sequence[Term], library: str) -> Term:
    """The condition that `assertEqual(a, b)`, `assert.equal(a, b)` or `assert_eq!(a, b)` asserts."""
    values = [argument for argument in arguments if argument.op != "kw"]
    named = keywords(arguments)
    word = _plain(word)
    negated, word = bool(_NEGATION.match(word)), _NEGATION.sub("", word)
    if not values:
        return operation(word, NOTHING, sequence(arguments))
    if _RAISES.fullmatch(word):
        return negation(raises(values[0], NOTHING)) if negated else _raises_call(word, values, named, library)
    if word == "that" and len(values) > 1:
        return _matcher(*values[-2:])
    if library == "junit":
        word, values = _junit(word, values)
    elif library == "testify" and _RELATIONS.get(word, word) in ("==", "indelta") and len(values) > 1:
        values[:2] = values[1], values[0]
    condition = _condition(word, values[0], values[1:], named)
    if (library, word) in (("loose", "equal"), ("loose", "deepequal"), ("chai", "equal")):
        condition = operation("~=", *condition.args)
    elif library == "strict" and word == "equal":
        condition = operation("===", *condition.args)
    return negation(condition) if negated else condition


def fluent_call(words: Sequence[str], subject: Term, arguments: Sequence[Term]) -> Term | None:
    """The condition that `expect(subject).a.b(arguments)` asserts, if it asserts anything."""
    if words[-1] in _REMARKS:
        return None
    word = _plain(words[-1])
    negated, word = ("not" in words) != bool(_NEGATION.match(word)), _NEGATION.sub("", word)
    if word in ("true", "false"):
        condition = operation("==", subject, TRUE if word == "true" else FALSE)
    elif word in ("hasmessage", "hasmessagecontaining") and arguments:
        error = Term("caught", "", subject.args[:1]) if subject.op == "lambda" else subject
        condition = operation("==" if word == "hasmessage" else "contains", Term("message", "", (error,)), arguments[0])
    elif _RAISES.fullmatch(word) or (words[0] == "assertThatThrownBy" and word == "instanceof"):
        condition = _raises(subject, arguments)
    elif word == "thrownby" and arguments:
        condition = raises(arguments[0], subject)
    elif re.match("is[A-Z]", words[-1]) and not (arguments or negated or is_known(words[-1])):
        condition = Term("call", "", (Term("attr", words[-1], (subject,)),))
    else:
        condition = _condition(word, Term("caught", "", (subject,)) if "rejects" in words else subject, arguments, {})
    return negation(condition) if negated else condition


def raises(action: Term, error: Term, message: Term = NOTHING) -> Term:
    return operation("raises", action.args[0] if action.op == "lambda" else action, error, message)


def _plain(word: str) -> str:
    return _FILLERS.sub("", re.sub(r"[_!]", "", word).lower())


def _condition(word: str, subject: Term, rest: Sequence[Term], named: dict[str, Term]) -> Term:
    if word in _TRUTHY or word in ("false", "falsy"):
        return subject if word in _TRUTHY else negation(subject)
    if word in _NEAR and rest:
        return operation("near", subject, rest[0], _distance(word, rest, named))
    if word in ("equalerror", "errorcontains") and rest:
        message = Term("call", "", (Term("attr", "Error", (subject,)),))
        says = operation("==" if word == "equalerror" else "contains", message, rest[0])
        return operation("and", operation("!=", subject, NULL), says)
    if word == "countequal" and rest:
        return operation("==", *(simplify(Term("call", "", (name("sorted"), it))) for it in (subject, rest[0])))
    if word == "property" and len(rest) == 2 and rest[0].text.isidentifier():
        return operation("==", Term("attr", rest[0].text, (subject,)), rest[1])
    if word == "matchinlinesnapshot" and rest:
        return operation("==", subject, from_json(rest[0].text) or rest[0])
    if word in _STATES:
        relation, expected = _STATES[word]
    elif word in _RELATIONS and rest and (word != "containsexactly" or rest[0].op != "list"):
        relation, expected = _RELATIONS[word], sequence(rest) if word == "containsexactly" else rest[0]
    else:
        extras = [Term("kw", key, (value,)) for key, value in sorted(named.items()) if key not in ("msg", "err_msg")]
        return operation(word, subject, sequence([*rest, *extras]))
    if relation == "length":
        return operation("==", simplify(Term("attr", "length", (subject,))), expected)
    return simplify(operation(relation, subject, expected))


def _distance(word: str, rest: Sequence[Term], named: dict[str, Term]) -> Term:
    """unittest and Jest count decimal places; the others give the distance itself."""
    given = named.get("delta") or named.get("places") or (rest[1] if len(rest) > 1 else None)
    if given and called(given) in ("within", "offset") and positional(given):
        return positional(given)[0]
    places = value_of(given) if given else 7 if word == "almostequal" else 2
    if "delta" in named or word == "indelta" or not isinstance(places, int) or abs(places) > 99:
        return tolerance(rest[0], given, None)
    return number(0.5 * 10.0**-places)


def _raises(action: Term, descriptions: Sequence[Term]) -> Term:
    given = options(descriptions)
    error = next((it for it in descriptions if it.op != "str"), NOTHING)
    message = next((it for it in descriptions if it.op == "str"), NOTHING)
    if error.op == "call" and called(error).endswith("Error") and len(error.args) == 2:
        error, message = error.args
    if given and given.keys() <= {"name", "message"}:
        error, message = name(given["name"].text) if "name" in given else NOTHING, given.get("message", NOTHING)
    return raises(action, error, message)


def _raises_call(word: str, values: list[Term], named: dict[str, Term], library: str) -> Term:
    if library not in ("python", "junit"):
        described = [it for it in values[1:2] if it.op != "str" or it.link == "pattern"]
        return _raises(values[0], described)
    if library == "junit":
        return raises(
            next((it for it in values if it.op == "lambda"), values[-1]),
            values[len(values) > 1 and values[0].op == "str"],
        )
    error, *rest = values
    message = rest.pop(0) if word.endswith("regex") and rest else named.get("match", NOTHING)
    action = NOTHING if not rest else rest[0] if rest[0].op == "lambda" else Term("call", "", rest)
    return raises(action, error, message)


def _junit(word: str, values: list[Term]) -> tuple[str, list[Term]]:
    """JUnit puts the expected value first, and its message first (in version 4) or last (in version 5)."""
    needed = 2 if word in _RELATIONS else 1
    if word not in _RELATIONS and word not in _STATES and word not in ("true", "false"):
        return word, values
    if len(values) > needed and _is_message(values[0]) and not _is_message(values[-1]):
        values = values[1:]
    if len(values) > 2 and word == "equals" and not _is_message(values[2]):
        return "indelta", [values[1], values[0], values[2]]
    return word, values[:needed][::-1]


def _is_message(term: Term) -> bool:
    formatted = called(term) in ("format", "formatted") or (term.is_op("+") and any(map(_is_message, term.args)))
    return formatted or term.op in ("str", "lambda")


def _matcher(subject: Term, matcher: Term) -> Term:
    """Hamcrest's `assertThat(subject, matcher)`."""
    word, arguments = called(matcher), positional(matcher)
    if word in ("is", "not") and arguments:
        inner = _matcher(subject, arguments[0])
        return inner if word == "is" else negation(inner)
    if word in ("nullValue", "notNullValue"):
        return operation("==" if word == "nullValue" else "!=", subject, NULL)
    return _condition(_plain(word), subject, arguments, {}) if word else operation("==", subject, matcher)
