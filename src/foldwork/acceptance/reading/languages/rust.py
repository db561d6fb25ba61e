"""Rust."""

import re

import tree_sitter_rust
from tree_sitter import Node

from foldwork.acceptance.reading import syntax as s
from foldwork.acceptance.reading.syntax import Language, Lowering, Rule, child, of_type, text
from foldwork.acceptance.reading.terms import (
    NOTHING,
    TRUE,
    Term,
    is_constant,
    joined,
    name,
    operation,
    pair,
    sequence,
    string,
)


def _block(lower: Lowering, node: Node) -> Term:
    """An attribute stands before its item, not inside it."""
    statements: list[Term] = []
    marks: list[Term] = []
    for term in lower.inside(node):
        if term.op == "mark":
            marks += term.args
        else:
            statements.append(s.marked(term, marks) if term.op != "group" else term)
            marks = []
    return Term("block", "", s.flattened(statements))


def _tokens(lower: Lowering, tree: Node | None) -> list[Term]:
    """The grammar leaves the arguments of macros and attributes as tokens. Most are expressions or items."""
    if tree is None:
        return []
    source = text(tree)[1:-1]
    inner, root = lower.fragment(f"f({source}\n);", tree)
    if not root.has_error:
        return list(inner.at(root, 0).args[1:])
    inner, root = lower.fragment(source, tree)
    return lower.inside(tree) if root.has_error else [inner(root)]


def _macro(lower: Lowering, node: Node) -> Term:
    title, arguments = lower.at(node, "macro").text, _tokens(lower, child(node, -1))
    return Term("list", "", arguments) if title == "vec" else Term("call", "", (name(f"{title}!"), *arguments))


def _macro_definition(lower: Lowering, node: Node) -> Term:
    """A macro with one rule and no repetition is read as a function."""
    title, rules = f"{text(child(node, 'name'))}!", of_type(node, "macro_rule")
    if len(rules) == 1:
        pattern, body = text(child(rules[0], "left")), text(child(rules[0], "right"))
        inner, root = lower.fragment(body[1:-1].replace("$", ""), rules[0])
        if "$(" not in body and not root.has_error:
            parameters = map(name, re.findall(r"\$(\w+)\s*:", pattern))
            return Term("func", title, (sequence(parameters), Term("return", "", (inner(root),))))
    return Term("macro", title, lower.each(rules))


def _attribute(lower: Lowering, node: Node) -> Term:
    return Term("call", "", (lower.at(node, 0), *_tokens(lower, child(node, "arguments"))))


def _function(lower: Lowering, node: Node) -> Term:
    """Its block's last expression is its result."""
    parameters = [term for term in lower.inside(child(node, "parameters")) if term.op != "mark"]
    return Term("func", text(child(node, "name")), (sequence(parameters), Term("return", "", (lower.body(node),))))


def _module(lower: Lowering, node: Node) -> Term:
    title = text(child(node, "name"))
    if child(node, "body"):
        return Term("class", title, (Term("list"), lower.at(node, "body")))
    return Term("import", title, (Term("module", title),))


def _use(lower: Lowering, node: Node, prefix: Term = NOTHING) -> Term:
    def extended(path: Node | None) -> Term:
        term = prefix
        for part in filter(None, text(path).split("::")):
            term = Term("module", part) if term is NOTHING else term if part == "self" else Term("attr", part, (term,))
        return term

    match node.type:
        case "use_declaration" | "use_list":
            items = [item for item in node.named_children if item.type != "visibility_modifier"]
            return Term("group", "", [_use(lower, item, prefix) for item in items if not item.is_extra])
        case "scoped_use_list":
            return _use(lower, node.named_children[-1], extended(child(node, "path")))
        case "use_wildcard":
            return Term("import_all", "", (extended(child(node, 0)),))
    target = extended(child(node, "path") if node.type == "use_as_clause" else node)
    return Term("import", text(child(node, "alias")) or target.text, (target,))


def _let(lower: Lowering, node: Node) -> Term:
    if child(node, "alternative"):
        return Term("if", "", (s.shape("let", "pattern", "value")(lower, node), NOTHING, lower.at(node, "alternative")))
    return s.shape("declare", "pattern", "value")(lower, node)


def _match(lower: Lowering, node: Node) -> Term:
    subject, chain = lower.at(node, "value"), NOTHING
    for arm in reversed(of_type(child(node, "body"), "match_arm")):
        pattern, *guards = lower.inside(child(arm, "pattern")) or [NOTHING]
        test = operation("==", subject, pattern) if is_constant(pattern) else Term("let", "", (pattern, subject))
        if chain is NOTHING and not guards:  # a match is exhaustive, so its last arm takes what is left
            binding = [test] if test.op == "let" and pattern is not NOTHING else []
            chain = Term("block", "", [*binding, lower.at(arm, "value")], arm.start_point[0] + lower.first_line)
            continue
        test = joined("and", [TRUE if pattern is NOTHING else test, *guards])
        chain = Term("if", "", (test, lower.at(arm, "value"), chain), arm.start_point[0] + lower.first_line)
    return chain


def _range(lower: Lowering, node: Node) -> Term:
    if node.named_child_count != 2:
        return Term("range", text(node))
    start, end = lower.at(node, 0), lower.at(node, 1)
    return Term("call", "", (name("range"), start, operation("+", end, Term("num", "1")) if "=" in text(node) else end))


RULES: dict[str, Rule] = {
    **s.for_all("source_file block declaration_list", _block),
    **s.for_all("identifier field_identifier type_identifier self super crate", s.word),
    **s.for_all("integer_literal float_literal", s.numeral),
    **s.for_all("string_literal raw_string_literal char_literal", s.quoted),
    **s.for_all("tuple_expression tuple_pattern slice_pattern", s.children("list")),
    **s.for_all("expression_statement parenthesized_expression type_cast_expression generic_function", s.just(0)),
    **s.for_all("await_expression generic_type unsafe_block async_block", s.just(0)),
    **s.for_all("reference_expression reference_pattern mut_pattern else_clause", s.just(-1)),
    **s.for_all("empty_statement mutable_specifier", s.always(NOTHING)),
    **s.for_all("unary_expression negative_literal", s.unary),
    **s.for_all("assignment_expression compound_assignment_expr", s.assignment),
    **s.for_all("const_item static_item", s.shape("declare", "name", "value")),
    **s.for_all("scoped_identifier scoped_type_identifier", s.shape("attr", "path", label="name")),
    **s.for_all("function_item closure_expression", _function),
    **s.for_all("struct_item enum_item", s.shape("type", "body", label="name")),
    "try_expression": lambda lower, node: Term("call", "", (Term("attr", "unwrap", (lower.at(node, 0),)),)),
    "boolean_literal": lambda lower, node: Term("const", text(node)),
    "array_expression": lambda lower, node: Term("repeat" if child(node, "length") else "list", "", lower.inside(node)),
    "struct_expression": lambda lower, node: Term("map", lower.at(node, 0).text, lower.inside(child(node, "body"))),
    "field_initializer": lambda lower, node: pair(string(text(child(node, "field"))), lower.at(node, "value")),
    "shorthand_field_initializer": lambda lower, node: pair(string(text(node)), name(text(node))),
    "field_expression": s.shape("attr", "value", label="field"),
    "index_expression": s.shape("index", 0, 1),
    "range_expression": _range,
    "call_expression": s.call,
    "binary_expression": s.binary,
    "macro_invocation": _macro,
    "macro_definition": _macro_definition,
    "attribute": _attribute,
    "attribute_item": s.shape("mark", 0),
    "inner_attribute_item": s.shape("file_mark", 0),
    "parameter": s.just("pattern"),
    "self_parameter": s.always(name("self")),
    "let_declaration": _let,
    "let_condition": s.shape("let", "pattern", "value"),
    "return_expression": s.shape("return", 0),
    "break_expression": s.always(Term("leave", "break")),
    "continue_expression": s.always(Term("leave", "continue")),
    "if_expression": s.shape("if", "condition", "consequence", "alternative"),
    "match_expression": _match,
    "for_expression": s.shape("for", "pattern", "value", "body"),
    "while_expression": s.shape("while", "condition", "body", "step"),
    "loop_expression": lambda lower, node: s.counted_loop(NOTHING, NOTHING, NOTHING, lower.at(node, "body")),
    "mod_item": _module,
    "impl_item": lambda lower, node: Term(
        "class", lower.at(node, "type").text, (Term("list", "", (lower.at(node, "trait"),)), lower.at(node, "body"))
    ),
    "use_declaration": _use,
}

RUST = Language("rust", tree_sitter_rust.language, RULES, r"(^|/)(src/.*|tests/([^/]+|[^/]+/main))\.rs$", typed=True)
