"""Go."""

import re

import tree_sitter_go
from tree_sitter import Node

from foldwork.acceptance.reading import syntax as s
from foldwork.acceptance.reading.syntax import Language, Lowering, Rule, child, of_type, text
from foldwork.acceptance.reading.terms import (
    FALSE,
    NOTHING,
    NULL,
    TRUE,
    Term,
    called,
    name,
    number,
    pair,
    sequence,
    string,
)

_ZERO = {"bool": FALSE, "string": string(""), **dict.fromkeys(("int", "int64", "uint", "float64"), number(0))}
_CONSTRAINT = re.compile(r"//(?:go:build| \+build) (.+)")
_OUTPUT = re.compile(r"//\s*(?:unordered )?output:(.*)\}\Z", re.IGNORECASE | re.DOTALL)


def _file(lower: Lowering, node: Node) -> Term:
    for group in of_type(node, "type_declaration"):
        lower(group)  # a table may come before its row type
    constraints = [match[1] for line in of_type(node, "comment") if (match := _CONSTRAINT.match(text(line)))]
    marks = [Term("file_mark", "", (Term("call", "", (name("cfg"), name(it.strip()))),)) for it in constraints[:1]]
    return Term("block", "", [*marks, *s.block(lower, node).args])


def _type(lower: Lowering, node: Node) -> Term:
    title, definition = text(child(node, "name")), child(node, "type")
    if definition:
        lower.types[title] = definition
    return Term("type", title, (lower(definition),))


def _composite(lower: Lowering, node: Node | None, kind: Node | None) -> Term:
    """A literal whose type may be left out. The fields of the file's own structs are named and filled in."""
    if node and node.type == "literal_element":
        node = child(node, 0)
    if node is None or node.type != "literal_value":
        return lower(node)
    if kind and kind.type == "pointer_type":
        kind = child(kind, 0)
    title = text(kind).rpartition(".")[2] if kind and text(kind) not in lower.types else ""
    kind = lower.types.get(text(kind), kind)
    inner = kind and (child(kind, "element") or child(kind, "value"))
    fields = {
        text(field): child(line, "type")
        for line in of_type(kind and child(kind, 0), "field_declaration")
        for field in line.children_by_field_name("name")
    }
    elements = of_type(node, "literal_element")
    entries = {string(key): _ZERO.get(text(field), NULL) for key, field in fields.items()}
    entries |= {string(key): _composite(lower, it, fields[key]) for key, it in zip(fields, elements, strict=False)}
    for element in of_type(node, "keyed_element"):
        key = _composite(lower, child(element, 0), None) if inner else string(text(child(element, 0)))
        entries[key] = _composite(lower, child(element, 1), inner or fields.get(key.text))
    if entries or not (elements or inner):
        return Term("map", "" if inner else title, [pair(key, value) for key, value in entries.items()])
    return sequence(_composite(lower, element, inner) for element in elements)


def _variables(lower: Lowering, node: Node) -> Term:
    targets = lower.each(found for found in node.children_by_field_name("name") if found.is_named)
    if child(node, "value"):
        return s.declaration(targets[0] if len(targets) == 1 else sequence(targets), lower.at(node, "value"))
    zero = _ZERO.get(text(child(node, "type")), Term("zero"))
    return Term("group", "", [s.declaration(target, zero) for target in targets])


def _function(lower: Lowering, node: Node) -> Term:
    """A method is named `.name` and takes its receiver first. An example's output comment is a check."""
    title, body = text(child(node, "name")), lower.body(node)
    parameters = s.flattened([*lower.inside(child(node, "receiver")), *lower.inside(child(node, "parameters"))])
    results = s.flattened(lower.each(of_type(child(node, "result"), "parameter_declaration")))
    if named := [s.declaration(result, Term("zero")) for result in results if result.text != "_"]:
        body = Term("block", "", [*named, body])
    if title.startswith("Example") and (output := _OUTPUT.search(text(node))):
        expected = string(" ".join(output[1].replace("//", " ").split()))
        printed = [part for line in body.args if called(line).startswith("Print") for part in line.args[1:]]
        check = Term("call", "", (name("assertEqual"), expected, Term("printed", "", printed)), node.end_point[0])
        body = body.having([*body.args, check])
    return s.function(f".{title}" if child(node, "receiver") else title, parameters, body)


def _parameters(lower: Lowering, node: Node) -> Term:
    found = lower.each(it for it in node.children_by_field_name("name") if it.is_named) or [name("_")]
    return Term("spread" if of_type(node, "...") else "group", "", found)


def _after_initializer(lower: Lowering, node: Node, statement: Term) -> Term:
    statement.line = node.start_point[0] + 1
    return Term("block", "", (lower.at(node, "initializer"), statement)) if child(node, "initializer") else statement


def _if(lower: Lowering, node: Node) -> Term:
    return _after_initializer(lower, node, s.shape("if", "condition", "consequence", "alternative")(lower, node))


def _switch(lower: Lowering, node: Node) -> Term:
    cases = [
        (lower.inside(child(case, "value")), lower.each(of_type(case, "statement_list")))
        for case in of_type(node, "expression_case", "default_case")
    ]
    return _after_initializer(lower, node, Term("block", "", (s.switch(lower.at(node, "value"), cases),)))


def _for(lower: Lowering, node: Node) -> Term:
    body = lower.at(node, "body")
    for clause in of_type(node, "range_clause"):
        items = Term("call", "", (name("entries"), lower.at(clause, "right")))
        return Term("for", "", (sequence(lower.inside(child(clause, "left"))), items, body))
    for clause in of_type(node, "for_clause"):
        start, condition, step = (lower.at(clause, field) for field in ("initializer", "condition", "update"))
        return s.counted_loop(start, condition, step, body)
    return s.counted_loop(NOTHING, lower.at(node, -2), NOTHING, body)


def _import(lower: Lowering, node: Node) -> Term:
    path = re.sub(r"/v\d+$", "", lower.at(node, "path").text)
    return Term("import", text(child(node, "name")) or path.rpartition("/")[2], (Term("module", path),))


RULES: dict[str, Rule] = {
    **s.for_all("identifier field_identifier type_identifier", s.word),
    **s.for_all("int_literal float_literal", s.numeral),
    **s.for_all("interpreted_string_literal raw_string_literal rune_literal", s.quoted),
    **s.for_all("expression_statement parenthesized_expression type_assertion_expression", s.just(0)),
    **s.for_all("type_conversion_expression labeled_statement", s.just(-1)),
    **s.for_all("statement_list var_declaration var_spec_list const_declaration", s.children("group")),
    **s.for_all("import_declaration import_spec_list type_declaration", s.children("group")),
    **s.for_all("var_spec const_spec", _variables),
    **s.for_all("inc_statement dec_statement", s.increment),
    **s.for_all("function_declaration method_declaration func_literal", _function),
    **s.for_all("parameter_declaration variadic_parameter_declaration", _parameters),
    **s.for_all("communication_case default_case type_case", s.children("branch")),
    "source_file": _file,
    "package_clause": s.always(NOTHING),
    "import_spec": _import,
    "type_spec": _type,
    "block": s.block,
    "true": s.always(TRUE),
    "false": s.always(FALSE),
    "nil": s.always(NULL),
    "composite_literal": lambda lower, node: _composite(lower, child(node, "body"), child(node, "type")),
    "expression_list": s.one_or_list,
    "selector_expression": s.shape("attr", "operand", label="field"),
    "index_expression": s.shape("index", "operand", "index"),
    "slice_expression": lambda lower, node: Term(
        "index", "", (lower.at(node, "operand"), s.shape("slice", "start", "end")(lower, node))
    ),
    "call_expression": s.call,
    "variadic_argument": s.shape("spread", 0),
    "binary_expression": s.binary,
    "unary_expression": s.unary,
    "short_var_declaration": s.shape("declare", "left", "right"),
    "assignment_statement": s.assignment,
    "return_statement": s.shape("return", 0),
    "break_statement": s.always(Term("leave", "break")),
    "continue_statement": s.always(Term("leave", "continue")),
    "if_statement": _if,
    "expression_switch_statement": _switch,
    "for_statement": _for,
    "defer_statement": s.shape("defer", 0),
    "go_statement": s.shape("background", 0),
}

GO = Language(
    "go",
    tree_sitter_go.language,
    RULES,
    r"^(?!(.*/)?(testdata/|[._])|.*_(windows|darwin|plan9|js|wasm|aix|ios|android|\w+bsd|386|arm)_test).*_test\.go$",
    typed=True,
)
