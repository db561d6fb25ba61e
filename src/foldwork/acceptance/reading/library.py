"""The library calls that tests are written with, each reduced to one spelling or to its result."""

import re
import textwrap
from collections.abc import Callable, Sequence

from foldwork.acceptance.reading.tables import (
    MAX_RANGE,
    MAX_TEXT,
    from_json,
    items_of,
    length_of,
    range_of,
    record,
    table_call,
)
from foldwork.acceptance.reading.terms import (
    LITERALS,
    NULL,
    TRUE,
    Term,
    called,
    dotted,
    is_constant,
    name,
    names,
    number,
    operation,
    options,
    pair,
    positional,
    sequence,
    string,
    value_of,
    walk,
)

_LIST_MAKER = re.compile(
    r"(.*\.)?((List|Stream|Arguments|Set|ImmutableList)\.of|asList|(singleton|empty)List|arguments)"
)
_SAME_VALUE = frozenset({"iter", "into_iter", "stream", "to_string", "to_owned", "to_vec", "as_str", "as_ref", "into"})
_SAME_VALUE |= {"as_slice", "copied", "cloned", "unwrap"}
_WRAPPER = re.compile(
    r"String\.from|Some|Ok|Object\.freeze|(Integer|Long|Double|Float|Boolean)\.valueOf|u?int(32|64)|float64"
)
_UTF_8 = frozenset(Term("kw", "encoding", (string(it),)) for it in ("utf-8", "utf8", "UTF-8"))
_CONVERSIONS: dict[str, Callable[[str], str]] = {
    **dict.fromkeys(("strip", "trim", "TrimSpace"), str.strip),
    **dict.fromkeys(("rstrip", "trimEnd", "trim_end"), str.rstrip),
    **dict.fromkeys(("lower", "toLowerCase", "to_lowercase"), str.lower),
    **dict.fromkeys(("upper", "toUpperCase", "to_uppercase"), str.upper),
}
_FORMATTERS = ("fmt.Sprintf", "format!", "String.format")
_READERS = re.compile(r"read_(text|bytes|to_string)|readFileSync|readString|include_str!")
_TEMPORARY = re.compile(r"(?i)tmp_path|(get)?te?mp(orary)?dir(ectory)?|mkd(ir)?temp(Sync)?")
_PASSES_ON = re.compile(r"(asyncio|trio|anyio)\.run|.*\.(run_until_complete|block_on)|structuredClone|copy\.deepcopy")
_ON_NUMBERS: dict[str, Callable[[list[float]], float]] = {
    "sum": sum,
    "min": min,
    "max": max,
    "abs": lambda given: abs(given[0]),
    "round": lambda given: round(float(given[0]), min(int(sum(given[1:2])), 20)),
}
_TYPE_NAMES = {"num": "number", "str": "string", "list": "object", "map": "object"}
_SPECS = ("spec", "spec_set")
_MESSAGE = ("str", "String", "message", "getMessage")
_LENGTH = ("len", "length", "size")
_PREDICATES = {
    **dict.fromkeys(("equals", "DeepEqual", "Equal", "isDeepStrictEqual", "deepEquals"), "=="),
    **dict.fromkeys(("includes", "contains", "Contains"), "contains"),
    **dict.fromkeys(("startswith", "startsWith", "starts_with", "HasPrefix"), "starts"),
    **dict.fromkeys(("endswith", "endsWith", "ends_with", "HasSuffix"), "ends"),
    "isinstance": "instance",
    "Is": "wraps",
}


def known_call(term: Term) -> Term | None:
    """A method takes its receiver first."""
    callee, title = term.args[0], called(term)
    arguments = [*(callee.args if callee.op == "attr" else ()), *positional(term)]
    if callee.op == "name" and _LIST_MAKER.fullmatch(dotted(callee)):
        return sequence(arguments)
    if callee == name("dict") and not arguments:
        return record([pair(string(key), it) for key, it in options(term.args).items()])
    if title in _PREDICATES and len(arguments) == 2:
        return operation(_PREDICATES[title], *arguments)
    if title == "range":
        return range_of(arguments)
    if known := _plumbing(term):
        return known
    if not arguments:
        return None
    first, *rest = arguments
    if known := _text_call(term, arguments) or _file_call(term, arguments):
        return known
    if not rest and (title in _SAME_VALUE or _WRAPPER.fullmatch(dotted(callee))):
        return first
    if not rest and title in ("is_ok", "is_err"):
        return Term("failed", "", (first,)) if title == "is_err" else operation("not", Term("failed", "", (first,)))
    if not rest and (message := message_of(first, title)):
        return message
    if title == "any" and first.op == "comprehension" and first.args and (found := _membership(first)):
        return found
    if title == "matches!" and len(rest) == 1:
        return _pattern(first, rest[0])
    if dotted(callee).endswith("Map.of"):
        return record(map(pair, positional(term)[::2], positional(term)[1::2]))
    if not rest and title in _LENGTH:
        return length_of(first)
    if not rest and title in ("is_none", "is_some", "isEmpty", "is_empty"):
        subject, empty = (length_of(first), number(0)) if "mpty" in title else (first, name("None"))
        return operation("!=" if title == "is_some" else "==", subject, empty)
    if title == "entries" and (count := range_of([first])):  # Go ranges over a number
        first = count
    items = items_of(first)
    return None if items is None else table_call(title, first, items, rest)


def _text_call(term: Term, arguments: Sequence[Term]) -> Term | None:
    title, path, (first, *rest) = called(term), dotted(term), arguments
    last, is_method = arguments[-1], term.args[0].op == "attr"
    if title.lower() == "join" and len(rest) == 1 and (text := _join(first, last) or _join(last, first)):
        return text
    if last.op == "str" and path in ("json.loads", "JSON.parse"):
        return from_json(last.text)
    if last.op == "str" and path in ("RegExp", "re.compile") and len(term.args) == 2:
        return Term("str", last.text, link="pattern")
    if last.op == "str" and path == "textwrap.dedent":
        return string(textwrap.dedent(last.text))
    if path == "strings.Replace" and last == number(-1):
        return term.having((name("ReplaceAll", "strings"), *term.args[1:-1]))
    if first.op != "str":
        return None
    if not rest and (
        title in ("str", "string", "toString") or (title in _CONVERSIONS and (is_method or path.startswith("strings.")))
    ):
        return string(_CONVERSIONS.get(title, str)(first.text))
    if (
        is_method
        and title in ("split", "splitlines")
        and len(rest) < 2
        and all(it.op == "str" and it.text and not it.link for it in rest)
    ):
        pieces = first.text.splitlines() if title == "splitlines" else first.text.split(last.text if rest else None)
        return sequence(map(string, pieces))
    if title.lower() == "repeat" and (is_method or path == "strings.Repeat") and rest:
        return repeated(first, last)
    if title == "test" and first.link == "pattern" and rest:
        return operation("matches", last, first)
    return formatted(first, rest) if (is_method and title == "format") or path in _FORMATTERS else None


def repeated(whole: Term, count: Term) -> Term | None:
    times, size = value_of(count), len(whole.text) + len(whole.args)
    if whole.op in ("str", "list") and isinstance(times, int) and times <= MAX_RANGE and size < MAX_TEXT / MAX_RANGE:
        return Term(whole.op, whole.text * max(times, 0), whole.args * max(times, 0))
    return None


def interpolated(parts: Sequence[Term]) -> Term:
    is_known = all(part.op in ("str", "num") for part in parts)
    return string("".join(part.text for part in parts)[:MAX_TEXT]) if is_known else Term("format", "", parts)


def formatted(template: Term, values: Sequence[Term]) -> Term | None:
    """Plain placeholders only: a width or a precision changes the text."""
    texts = re.split(r"%[dsv]|\{\}", template.text)
    if len(texts) != len(values) + 1 or re.search(r"[%{]", "".join(texts)):
        return None
    parts = (part for text, value in zip(texts, (*values, string("")), strict=True) for part in (string(text), value))
    return interpolated([part for part in parts if part != string("")])


def _file_call(term: Term, arguments: Sequence[Term]) -> Term | None:
    """Each way to read a whole file gives one term."""
    title, first = called(term), arguments[0]
    if title in ("resolve", "absolute") and len(arguments) == 1 and positional(first) == [name("__file__")]:
        return first
    if title.lower() in ("join", "joinpath") and len(arguments) == 2 and (file := scratch_file(*arguments)):
        return file
    if title in ("str", "Path") and len(arguments) == 1 and first.op == "scratch":
        return first
    if title == "read" and len(arguments) == 1 and called(first) == "open":
        opened = first.args[0].args if first.args[0].op == "attr" else positional(first)
        return Term("file", "", opened[:1])
    if _READERS.fullmatch(title) and (title.startswith(("read_", "include")) or dotted(term) != title):
        path = positional(term)[0] if positional(term) and not title.endswith(("_text", "_bytes")) else first
        return Term("file", "", (path,))
    if dotted(term).endswith(("os.ReadFile", "ioutil.ReadFile")):
        return sequence((Term("file", "", (first,)), NULL))
    if title in ("open", "write_text") and _UTF_8.intersection(term.args):
        return term.having(part for part in term.args if part not in _UTF_8)
    return None


def scratch_file(folder: Term, title: Term) -> Term | None:
    """One term for a file in a temporary folder, however that was made."""
    folder = positional(folder)[0] if called(folder) in ("Path", "str") and positional(folder) else folder
    folder = folder.args[0] if folder.op == "index" else folder  # Go gives an error too
    if folder.op == "scratch" and title.op == "str":
        return folder.having([string(f"{folder.args[0].text}/{title.text}")])
    is_temporary = _TEMPORARY.fullmatch(called(folder) or folder.text) and folder.op != "str"
    return Term("scratch", "", (title,)) if is_temporary and title.op == "str" else None


def _plumbing(term: Term) -> Term | None:
    """Calls that run a coroutine, copy, merge or sort data, or only make a mock stricter."""
    path, given = dotted(term), positional(term)
    if len(given) == 1 and _PASSES_ON.fullmatch(path):
        return given[0]
    if path == "Object.assign" and given and all(it.op == "map" for it in given):
        return record(field for it in given for field in it.args)
    if path in ("sorted", "set", "frozenset") and [it.op for it in term.args[1:]] == ["list"]:
        items = list(given[0].args if path == "sorted" else dict.fromkeys(given[0].args))
        if is_constant(given[0]):
            return sequence(sorted(items, key=lambda it: (value_of(it) or 0, it.text, repr(it))))
        return None if path == "sorted" else sequence(items)
    if called(term).endswith("Mock") and any(it.op == "kw" and it.text in _SPECS for it in term.args):
        return term.having(it for it in term.args if not (it.op == "kw" and it.text in _SPECS))
    return None


def computed(term: Term) -> Term | None:
    """Built-ins on known values. `simplify` leaves these alone, since a test may be about the project's own `sum`."""
    if term.is_op("typeof"):
        return string(_TYPE_NAMES[term.args[0].op]) if term.args[0].op in _TYPE_NAMES else None
    path, given = dotted(term).removeprefix("Math."), positional(term)
    is_list = [it.op for it in given] == ["list"]
    if is_list and path in ("Array.isArray", "Set"):
        return given[0] if path == "Set" else TRUE
    items = given[0].args if is_list else given
    numbers = [it for it in map(value_of, items) if it is not None and abs(it) < 1e30]
    if path in _ON_NUMBERS and len(numbers) == len(items) > 0:
        return number(_ON_NUMBERS[path](numbers))
    return None


def message_of(error: Term, accessor: str) -> Term | None:
    """Each way to get at a caught error's message gives one term."""
    if error.op == "caught" and accessor in ("value", "exception"):
        return error
    return Term("message", "", (error,)) if error.op == "caught" and accessor in _MESSAGE else None


def _membership(comprehension: Term) -> Term | None:
    """`any(item == value for item in items)`."""
    test, *conditions = comprehension.args[0].args or [comprehension]
    if len(conditions) == len(comprehension.args) == 1 and test.is_op("==") and test.args[0].op == "each":
        return operation("contains", test.args[0].args[0], test.args[1])
    return None


def _pattern(value: Term, pattern: Term) -> Term | None:
    """Rust's `matches!`."""
    if called(pattern) == "Err" and positional(pattern) == [name("_")]:
        return Term("failed", "", (value,))
    if pattern.is_op("|"):
        return (
            operation("contains", sequence(part for part in walk(pattern) if part.op in LITERALS), value)
            if is_constant(pattern.args[1])
            else None
        )
    return None if "_" in names(pattern) or pattern.op in ("range", "map") else operation("==", value, pattern)


def _join(parts: Term, separator: Term) -> Term | None:
    known = parts.op == "list" and parts.args and all(part.op == "str" for part in (*parts.args, separator))
    return string(separator.text[:100].join(part.text for part in parts.args)[:MAX_TEXT]) if known else None
