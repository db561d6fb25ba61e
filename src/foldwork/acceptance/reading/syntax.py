"""Lowering a syntax tree to terms. A language is a table of rules, most of them built from the parts here."""

import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cache

from tree_sitter import Language as Grammar
from tree_sitter import Node, Parser

from foldwork.acceptance.reading.terms import (
    NOTHING,
    TRUE,
    Body,
    Term,
    joined,
    number,
    operation,
    sequence,
    string,
    value_of,
)

Rule = Callable[["Lowering", Node], Term]
Place = str | int
"""A child of a node: by its field, or by its position among the named children."""

_SYMBOLS = {"&&": "and", "||": "or", "!": "not", "is": "===", "is not": "!==", "instanceof": "instance"}
_ESCAPE = re.compile(r"\\(?:x([0-9a-fA-F]{2})|u([0-9a-fA-F]{4})|u\{([0-9a-fA-F]{1,5})\}|(.))", re.DOTALL)
_ESCAPED = {"n": "\n", "t": "\t", "r": "\r", "0": "\0", "\n": "", "\\": "\\", "'": "'", '"': '"', "`": "`"}
_QUOTED = re.compile(r"([A-Za-z]*)(#*)(\"\"\"|'''|[\"'`])(.*)\3\2", re.DOTALL)
_NUMBER = re.compile(r"(0[xob][0-9a-f]+|[\d.]+(?:e[+-]?\d+)?)(?:[lfdn]|[iuf]\d+|[iu]size)?")


@dataclass(frozen=True, eq=False)
class Language:
    name: str
    grammar: Callable[[], object]
    rules: Mapping[str, Rule]
    collected: str
    """The paths in which the usual runners look for tests."""
    typed: bool = False
    """Conditions are booleans, and a test can use a function that is defined after it."""


@dataclass(frozen=True)
class Parsed:
    body: Term
    error_lines: tuple[int, ...]


class Lowering:
    """Lowers the nodes of one file."""

    def __init__(self, language: Language, root: Node, first_line: int = 1) -> None:
        self.language, self.root, self.first_line = language, root, first_line
        self.types: dict[str, Node] = {}

    def __call__(self, node: Node | None) -> Term:
        if node is None:
            return NOTHING
        term = self.language.rules.get(node.type, _unknown)(self, node)
        if not term.line and term.args:
            term.line = node.start_point[0] + self.first_line
        return term

    def at(self, node: Node, place: Place) -> Term:
        return self(child(node, place))

    def each(self, nodes: Iterable[Node]) -> list[Term]:
        return [term for node in nodes if not node.is_extra and (term := self(node)) is not NOTHING]

    def inside(self, node: Node | None) -> list[Term]:
        return self.each(node.named_children) if node else []

    def body(self, function: Node) -> Term:
        node = child(function, "body")
        if node is None or not node.type.endswith("block"):
            return self(node)
        return Body(text(node), node.start_point[0] + self.first_line, lambda: self(node).args)

    def fragment(self, source: str, at: Node) -> tuple["Lowering", Node]:
        """Parse text that the grammar left as tokens, as if it stood on the line of `at`."""
        root = _parser(self.language).parse(source.encode()).root_node
        return Lowering(self.language, root, at.start_point[0] + self.first_line), root


def parse(source: str, language: Language) -> Parsed:
    root = _parser(language).parse(source.encode()).root_node
    errors, stack = [], [root]
    while stack:
        node = stack.pop()
        if node.is_error or node.is_missing:
            errors.append(node.start_point[0] + 1)
        elif node.has_error:
            stack += node.children
    lower = Lowering(language, root)
    return Parsed(block(lower, root) if root.is_error else lower(root), tuple(sorted(errors)))


@cache
def _grammar(language: Language) -> Grammar:
    return Grammar(language.grammar())


def _parser(language: Language) -> Parser:
    return Parser(_grammar(language))


def text(node: Node | None) -> str:
    return node.text.decode() if node and node.text else ""


def child(node: Node, place: Place) -> Node | None:
    if isinstance(place, str):
        return node.child_by_field_name(place)
    named = [found for found in node.named_children if not found.is_extra]
    return named[place] if -len(named) <= place < len(named) else None


def of_type(node: Node | None, *types: str) -> list[Node]:
    return [found for found in node.children if found.type in types] if node else []


def for_all(types: str, rule: Rule) -> dict[str, Rule]:
    return dict.fromkeys(types.split(), rule)


def shape(op: str, *places: Place, label: Place | None = None) -> Rule:
    return lambda lower, node: Term(
        op, "" if label is None else text(child(node, label)), [lower.at(node, place) for place in places]
    )


def just(place: Place) -> Rule:
    """Syntax that adds nothing to the meaning of one child: parentheses, casts, type arguments."""
    return lambda lower, node: lower.at(node, place)


def children(op: str, label: str = "") -> Rule:
    return lambda lower, node: Term(op, label, lower.inside(node))


def always(term: Term) -> Rule:
    return lambda lower, node: term


def word(lower: Lowering, node: Node) -> Term:
    return Term("name", text(node))


def one_or_list(lower: Lowering, node: Node) -> Term:
    items = lower.inside(node)
    return items[0] if len(items) == 1 else sequence(items)


def block(lower: Lowering, node: Node) -> Term:
    return Term("block", "", flattened(lower.inside(node)))


def flattened(statements: Iterable[Term]) -> list[Term]:
    """A `group` is several statements in the place of one, with no scope of their own."""
    return [part for term in statements for part in (flattened(term.args) if term.op == "group" else (term,))]


def numeral(lower: Lowering, node: Node) -> Term:
    if match := _NUMBER.fullmatch(text(node).replace("_", "").lower()):
        digits = match[1]
        if len(digits) < 250 and (digits.isdigit() or digits.startswith(("0x", "0o", "0b"))):
            return number(int(digits) if digits.isdigit() else int(digits, 0))
        return number(float(digits))
    return Term("numeral", text(node))


def unescape(source: str) -> str:
    def character(match: re.Match[str]) -> str:
        code = match[1] or match[2] or match[3]
        return chr(int(code, 16)) if code else _ESCAPED.get(match[4], match[0])

    return _ESCAPE.sub(character, source)


def quoted(lower: Lowering, node: Node) -> Term:
    match = _QUOTED.fullmatch(text(node))
    if not match:
        return string(text(node))
    raw = "r" in match[1].lower() or node.type == "raw_string_literal"
    return string(match[4] if raw else unescape(match[4]))


def binary(lower: Lowering, node: Node) -> Term:
    symbol = text(child(node, "operator"))
    return operation(_SYMBOLS.get(symbol, symbol), lower.at(node, "left"), lower.at(node, "right"))


def relation(symbol: str, left: Term, right: Term) -> Term:
    return operation(_SYMBOLS.get(symbol, symbol), left, right)


def unary(lower: Lowering, node: Node) -> Term:
    symbol, operand = node.children[0].type, lower.at(node, -1)
    if symbol == "-" and (value := value_of(operand)):
        return number(-value)
    return operand if symbol == "*" else operation(_SYMBOLS.get(symbol, symbol), operand)


def assignment(lower: Lowering, node: Node) -> Term:
    target, value = lower.at(node, "left"), lower.at(node, "right")
    symbol = text(child(node, "operator")).removesuffix("=")
    return Term("assign", "", (target, relation(symbol, target, value) if symbol else value))


def increment(lower: Lowering, node: Node) -> Term:
    target = lower.at(node, 0)
    return Term("assign", "", (target, operation("+" if of_type(node, "++") else "-", target, number(1))))


def call(lower: Lowering, node: Node) -> Term:
    return Term("call", "", [lower.at(node, "function"), *lower.inside(child(node, "arguments"))])


def declaration(target: Term, value: Term) -> Term:
    return Term("declare", "", (target, value))


def function(title: str, parameters: Iterable[Term], body: Term) -> Term:
    """A body that is not a block is the result."""
    result = body if body.op == "block" else Term("return", "", (body,), body.line)
    return Term("func", title, (sequence(parameters), result))


def marked(item: Term, marks: Sequence[Term]) -> Term:
    """A definition with its decorators, annotations or attributes."""
    return Term("marked", "", (item, *marks), item.line) if marks else item


def counted_loop(start: Term, condition: Term, step: Term, body: Term) -> Term:
    loop = Term("while", "", (TRUE if condition is NOTHING else condition, body, step))
    return Term("block", "", flattened((start, loop)))


def switch(subject: Term, cases: Iterable[tuple[Sequence[Term], Sequence[Term]]]) -> Term:
    """Cases, each with its labels and statements, as a chain of `if`. No labels mean the default."""
    chain = NOTHING
    default_last = sorted(cases, key=lambda case: not case[0])
    for labels, statements in reversed(default_last):
        body = Term("block", "", [term for term in flattened(statements) if term != Term("leave", "break")])
        tests = [label if subject is NOTHING else operation("==", subject, label) for label in labels]
        line = next((term.line for term in body.args if term.line), 0)
        chain = Term("if", "", (joined("or", tests), body, chain), line) if labels else body
    return chain


def _unknown(lower: Lowering, node: Node) -> Term:
    return Term(node.type, "", lower.inside(node)) if node.named_child_count else Term(node.type, text(node))
