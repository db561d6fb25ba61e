"""The one tree that all six languages are lowered to, and that the interpreter's values are made of.

Values      num, str, const (true, false, null), name, list, map of pair, format, func
Operations  attr, index, slice, call (with kw and spread arguments), op, await
Statements  block, declare, assign, if, for, while, try, with, return, throw, leave, class, marked

Any other syntax keeps its grammar's name as `op`. It is compared, but not understood.
"""

import re
from collections.abc import Callable, Iterable, Iterator
from functools import lru_cache
from typing import Any

LITERALS = frozenset({"num", "str", "const"})
_DATA = frozenset({"list", "map", "pair", "kw"})


class Term:
    """Two terms are equal if their `op`, `text` and `args` are.

    `line`, and `link` (the module a name came from, or the scope of a function), are not compared, so that
    moving code changes nothing. Terms share their parts, so equality goes by a hash and not by a walk.
    """

    __slots__ = ("args", "key", "line", "link", "op", "text")

    def __init__(self, op: str, text: str = "", args: Iterable["Term"] = (), line: int = 0, link: Any = None) -> None:
        self.op, self.text, self.line, self.link = op, text, line, link
        self.args: tuple[Term, ...] = tuple(args)
        self.key: int = hash((op, text, *[arg.key for arg in self.args]))

    def __hash__(self) -> int:
        return self.key

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Term) and self.key == other.key

    def __repr__(self) -> str:
        return show(self)

    def having(self, args: Iterable["Term"]) -> "Term":
        return Term(self.op, self.text, args, self.line, self.link)

    def is_op(self, *symbols: str) -> bool:
        return self.op == "op" and self.text in symbols


class Body(Term):
    """A function's statements, lowered on first use. Most of a changed file is never looked at.

    It is compared by its text, so a body that was only reformatted counts as another one.
    """

    __slots__ = ("_lower", "source")

    def __init__(self, source: str, line: int, lower: Callable[[], Iterable[Term]]) -> None:
        self.op, self.text, self.line, self.link = "block", "", line, None
        self.source, self._lower, self.key = source, lower, hash(source)

    def __getattr__(self, attribute: str) -> tuple[Term, ...]:
        if attribute != "args":
            raise AttributeError(attribute)
        self.args = tuple(self._lower())
        return self.args


TRUE, FALSE, NULL = (Term("const", text) for text in ("true", "false", "null"))
NOTHING = Term("nothing")


def name(text: str, origin: str = "") -> Term:
    return Term("name", text, link=origin)


def string(text: str) -> Term:
    return Term("str", text)


def number(value: float) -> Term:
    """One spelling for each number: 1, 1.0 and 0x1 are the same term."""
    whole = isinstance(value, int) or value.is_integer()
    return Term("num", str(int(value)) if whole else f"{value:.15g}")


def boolean(value: bool) -> Term:
    return TRUE if value else FALSE


def sequence(items: Iterable[Term]) -> Term:
    return Term("list", "", items)


def pair(key: Term, value: Term) -> Term:
    return Term("pair", "", (key, value))


def operation(symbol: str, *operands: Term) -> Term:
    return Term("op", symbol, operands)


def negation(term: Term) -> Term:
    return term.args[0] if term.is_op("not") else operation("not", term)


def joined(symbol: str, terms: Iterable[Term]) -> Term:
    """Terms joined by `and` or `or`."""
    parts = tuple(terms)
    return boolean(symbol == "and") if not parts else parts[0] if len(parts) == 1 else operation(symbol, *parts)


def value_of(term: Term) -> float | None:
    if term.op != "num":
        return None
    return int(term.text) if term.text.lstrip("-").isdigit() else float(term.text)


def is_constant(term: Term) -> bool:
    return term.op in LITERALS or (term.op in _DATA and all(part.op in LITERALS | _DATA for part in walk(term)))


def walk(*roots: Term) -> Iterator[Term]:
    """Each distinct part once, parents first."""
    seen: set[int] = set()
    stack = list(reversed(roots))
    while stack:
        term = stack.pop()
        if term.key not in seen:
            seen.add(term.key)
            yield term
            stack.extend(reversed(term.args))


def rewrite(root: Term, change: Callable[[Term], Term]) -> Term:
    """Apply `change` to every part, children first."""
    done: dict[int, Term] = {}

    def visit(term: Term) -> Term:
        if term.key not in done:
            done[term.key] = change(term.having(map(visit, term.args)) if term.args else term)
        return done[term.key]

    return visit(root)


def literals(*roots: Term) -> set[Term]:
    return set().union(*(_contents(root)[0] for root in roots))


def names(*roots: Term) -> set[str]:
    return set().union(*(_contents(root)[1] for root in roots))


def contains(root: Term, part: Term) -> bool:
    return part.key in _contents(root)[2]


@lru_cache(maxsize=4096)
def _contents(root: Term) -> tuple[frozenset[Term], frozenset[str], frozenset[int]]:
    parts = list(walk(root))
    return (
        frozenset(part for part in parts if part.op in LITERALS),
        frozenset(part.text for part in parts if part.op in ("name", "attr")),
        frozenset(part.key for part in parts),
    )


def words_in(root: Term) -> frozenset[str]:
    """Every word in a term's names and strings. It lowers no function body."""
    texts, seen, stack = [], set(), [root]
    while stack:
        if (term := stack.pop()).key not in seen:
            seen.add(term.key)
            texts.append(term.source if isinstance(term, Body) else term.text)
            stack += () if isinstance(term, Body) else term.args
    return frozenset(re.findall(r"\w+", " ".join(texts)))


def difference(old: Term, new: Term) -> tuple[Term, Term]:
    """The first parts in which two terms differ."""
    while (old.op, old.text, len(old.args)) == (new.op, new.text, len(new.args)) and old != new:
        pairs = [(a, b) for a, b in zip(old.args, new.args, strict=True) if a != b]
        if not pairs:
            break
        old, new = pairs[0]
    return old, new


def unmarked(statement: Term) -> Term:
    """A definition without its decorators, annotations or attributes."""
    return statement.args[0] if statement.op == "marked" else statement


def definitions(body: Term, nested: bool = True) -> Iterator[tuple[str, Term]]:
    """Each name that a file or class defines, and what it stands for. `nested` adds the members of its classes."""
    for statement in body.args:
        item = unmarked(statement)
        if item.op in ("func", "class", "type") and item.text:
            yield item.text.lstrip("."), item
        elif item.op in ("declare", "assign") and item.args[0].op in ("name", "attr"):
            exported = item.args[0].text == "exports" and item.args[1].op == "map"
            yield from options(item.args[1:]).items() if exported else [(item.args[0].text, item.args[1])]
        if item.op == "class" and nested:
            yield from definitions(item.args[1])


def results_of(function: Term) -> list[Term]:
    """What its `return` statements give, and in Rust its last expression."""
    results = (part.args[0] for part in walk(function.args[1]) if part.op == "return")
    return [it.args[-1] if it.op == "block" and it.args else it for it in results]


def called(term: Term) -> str:
    """The last name of what a call calls."""
    return term.args[0].text if term.op == "call" else ""


def root_of(term: Term) -> Term:
    """What a chain of attributes, indexes and calls starts from."""
    while term.op in ("attr", "call", "index", "await"):
        term = term.args[0]
    return term


def dotted(term: Term) -> str:
    """A chain of names, attributes and calls as `a.b.c`, with the module it came from."""
    parts = []
    while term.op in ("attr", "call"):
        parts += [term.text] if term.op == "attr" else []
        term = term.args[0]
    origin = term.link if term.op == "name" and term.link else ""
    return ".".join(part for part in (origin, term.text, *reversed(parts)) if part)


def positional(call: Term) -> list[Term]:
    return [arg for arg in call.args[1:] if arg.op != "kw"] if call.op == "call" else []


def keywords(terms: Iterable[Term]) -> dict[str, Term]:
    return {term.text: term.args[0] for term in terms if term.op == "kw"}


def options(terms: Iterable[Term]) -> dict[str, Term]:
    """Keyword arguments, and the fields of objects passed in their place."""
    found = {}
    for term in terms:
        if term.op == "kw":
            found[term.text] = term.args[0]
        elif term.op == "map":
            found |= {field.args[0].text: field.args[1] for field in term.args if field.op == "pair"}
    return found


def show(term: Term, depth: int = 4) -> str:
    """A short rendering for messages, in no particular language."""
    if term.op == "str":
        return repr(term.text)
    if term.op in ("lambda", "func"):
        return "…"
    if not term.args:
        return {"list": "[]", "map": "{}"}.get(term.op, term.text)
    if not depth:
        return "…"
    first, *rest = parts = [show(arg, depth - 1) for arg in term.args[:6]]
    match term.op:
        case "call":
            return f"{first}({', '.join(rest)})"
        case "attr":
            return f"{first}.{term.text}"
        case "op":
            return f" {term.text} ".join(parts) if rest else f"{term.text} {first}"
        case "kw":
            return f"{term.text}={first}"
        case "pair":
            return ": ".join(parts)
        case "list":
            return f"[{', '.join(parts)}]"
        case "map":
            return f"{{{', '.join(parts)}}}"
        case "shared":
            return first
    return f"{term.op}({', '.join(parts)})"
