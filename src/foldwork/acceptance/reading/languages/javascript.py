"""JavaScript and TypeScript, whose grammars name their nodes alike."""

from dataclasses import replace

import tree_sitter_javascript
import tree_sitter_typescript
from tree_sitter import Node

from foldwork.acceptance.reading import syntax as s
from foldwork.acceptance.reading.syntax import Language, Lowering, Rule, child, of_type, text
from foldwork.acceptance.reading.terms import (
    FALSE,
    NOTHING,
    NULL,
    TRUE,
    Term,
    dotted,
    name,
    operation,
    pair,
    sequence,
    string,
)

_EQUALITY = {"==": "~=", "!=": "!~"}


def _binary(lower: Lowering, node: Node) -> Term:
    term = s.binary(lower, node)
    return operation(_EQUALITY[term.text], *term.args) if term.text in _EQUALITY else term


def _call(lower: Lowering, node: Node) -> Term:
    callee = lower.at(node, "constructor" if node.type == "new_expression" else "function")
    tagged = of_type(node, "template_string")
    if tagged and dotted(callee) == "String.raw" and not of_type(tagged[0], "template_substitution"):
        return string(text(tagged[0])[1:-1])
    arguments = [Term("template", "", lower.inside(tagged[0]))] if tagged else lower.inside(child(node, "arguments"))
    return Term("call", "", [callee, *arguments])


def _template(lower: Lowering, node: Node) -> Term:
    return Term("format", "", lower.inside(node)) if of_type(node, "template_substitution") else s.quoted(lower, node)


def _pattern(lower: Lowering, node: Node) -> Term:
    return Term("str", text(child(node, "pattern")) + text(child(node, "flags")), link="pattern")


def _field(lower: Lowering, node: Node) -> Term:
    key = lower.at(node, "key")
    return pair(string(key.text) if key.op == "name" else key, lower.at(node, "value"))


def _object(lower: Lowering, node: Node) -> Term:
    return Term("map", "", [pair(string(it.text), it) if it.op == "func" else it for it in lower.inside(node)])


def _field_with_default(lower: Lowering, node: Node) -> Term:
    title = text(child(node, "left"))
    return pair(string(title), Term("default", "", (name(title), lower.at(node, "right"))))


def _function(lower: Lowering, node: Node) -> Term:
    parameters = lower.inside(child(node, "parameters")) or lower.each(node.children_by_field_name("parameter"))
    return s.function(text(child(node, "name")), parameters, lower.body(node))


def _parameter(lower: Lowering, node: Node) -> Term:
    return (s.shape("default", "pattern", "value") if child(node, "value") else s.just("pattern"))(lower, node)


def _class(lower: Lowering, node: Node) -> Term:
    bases = sequence(lower.each(of_type(node, "class_heritage")))
    return Term("class", text(child(node, "name")), (bases, lower.at(node, "body")))


def _counted_loop(lower: Lowering, node: Node) -> Term:
    return s.counted_loop(*(lower.at(node, field) for field in ("initializer", "condition", "increment", "body")))


def _for_each(lower: Lowering, node: Node) -> Term:
    items = lower.at(node, "right")
    items = Term("call", "", (name("keys"), items)) if of_type(node, "in") else items
    return Term("for", "", (lower.at(node, "left"), items, lower.at(node, "body")))


def _switch(lower: Lowering, node: Node) -> Term:
    cases = [
        (lower.each(case.children_by_field_name("value")), lower.each(case.children_by_field_name("body")))
        for case in of_type(child(node, "body"), "switch_case", "switch_default")
    ]
    return s.switch(lower.at(node, "value"), cases)


def _try(lower: Lowering, node: Node) -> Term:
    handlers = lower.each(of_type(node, "catch_clause"))
    return Term("try", "", (lower.at(node, "body"), lower.at(node, "finalizer"), *handlers))


def _import(lower: Lowering, node: Node) -> Term:
    module = Term("module", lower.at(node, "source").text)
    bindings = []
    for clause in of_type(node, "import_clause"):
        for item in of_type(clause, "identifier", "namespace_import"):
            value = Term("attr", "default", (module,)) if item.type == "identifier" else module
            bindings.append(Term("import", text(child(item, 0) or item), (value,)))
        for group in of_type(clause, "named_imports"):
            for item in of_type(group, "import_specifier"):
                value = Term("attr", text(child(item, "name")), (module,))
                bindings.append(Term("import", text(child(item, -1)), (value,)))
    return Term("group", "", bindings or [module])


def _export(lower: Lowering, node: Node) -> Term:
    if child(node, "source"):
        return Term("import_all", "", (Term("module", lower.at(node, "source").text),))
    item = lower(child(node, "declaration") or child(node, "value"))
    if not of_type(node, "default"):
        return item
    if item.op in ("func", "class") and item.text:
        return Term("group", "", (item, s.declaration(name("default"), name(item.text))))
    return s.declaration(name("default"), item)


RULES: dict[str, Rule] = {
    **s.for_all("program statement_block class_body", s.block),
    **s.for_all("identifier property_identifier type_identifier this import", s.word),
    **s.for_all("null undefined", lambda lower, node: NULL if node.type == "null" else Term("const", "undefined")),
    **s.for_all("array array_pattern", s.children("list")),
    **s.for_all("object object_pattern", _object),
    **s.for_all("pair pair_pattern", _field),
    **s.for_all(
        "shorthand_property_identifier shorthand_property_identifier_pattern",
        lambda lower, node: pair(string(text(node)), name(text(node))),
    ),
    **s.for_all("string_fragment escape_sequence", lambda lower, node: string(s.unescape(text(node)))),
    **s.for_all("expression_statement parenthesized_expression template_substitution", s.just(0)),
    **s.for_all("as_expression satisfies_expression non_null_expression class_heritage extends_clause", s.just(0)),
    **s.for_all("type_assertion else_clause finally_clause labeled_statement", s.just(-1)),
    **s.for_all("empty_statement type_alias_declaration interface_declaration hash_bang_line", s.always(NOTHING)),
    **s.for_all("call_expression new_expression", _call),
    **s.for_all("spread_element rest_pattern", s.shape("spread", 0)),
    **s.for_all("assignment_expression augmented_assignment_expression", s.assignment),
    **s.for_all("lexical_declaration variable_declaration sequence_expression", s.children("group")),
    **s.for_all("variable_declarator public_field_definition", s.shape("declare", "name", "value")),
    **s.for_all("function_declaration function_expression arrow_function method_definition", _function),
    **s.for_all("generator_function generator_function_declaration", _function),
    **s.for_all("required_parameter optional_parameter", _parameter),
    **s.for_all("class class_declaration abstract_class_declaration", _class),
    **s.for_all("while_statement do_statement", s.shape("while", "condition", "body", "step")),
    "enum_declaration": s.shape("type", "body", label="name"),
    "true": s.always(TRUE),
    "false": s.always(FALSE),
    "number": s.numeral,
    "string": s.quoted,
    "template_string": _template,
    "regex": _pattern,
    "jsx_text": lambda lower, node: string(words) if (words := " ".join(text(node).split())) else NOTHING,
    "member_expression": s.shape("attr", "object", label="property"),
    "subscript_expression": s.shape("index", "object", "index"),
    "binary_expression": _binary,
    "unary_expression": s.unary,
    "update_expression": s.increment,
    "ternary_expression": s.shape("if", "condition", "consequence", "alternative"),
    "await_expression": s.shape("await", 0),
    "assignment_pattern": s.shape("default", "left", "right"),
    "object_assignment_pattern": _field_with_default,
    "return_statement": s.shape("return", 0),
    "throw_statement": s.shape("throw", 0),
    "break_statement": s.always(Term("leave", "break")),
    "continue_statement": s.always(Term("leave", "continue")),
    "if_statement": s.shape("if", "condition", "consequence", "alternative"),
    "switch_statement": _switch,
    "for_statement": _counted_loop,
    "for_in_statement": _for_each,
    "try_statement": _try,
    "catch_clause": s.shape("catch", "types", "parameter", "body"),
    "import_statement": _import,
    "export_statement": _export,
}

_COLLECTED = (
    r"(^|/)(test|__tests__)/.*\.[cm]?[jt]sx?$|(^|/|[._-])(test|spec)\.[cm]?[jt]sx?$|(^|/)test-[^/]*\.[cm]?[jt]s$"
)
JAVASCRIPT = Language("javascript", tree_sitter_javascript.language, RULES, _COLLECTED)
TYPESCRIPT = replace(JAVASCRIPT, grammar=tree_sitter_typescript.language_typescript)
TSX = replace(JAVASCRIPT, grammar=tree_sitter_typescript.language_tsx)
