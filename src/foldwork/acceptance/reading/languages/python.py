"""Python."""

import tree_sitter_python
from tree_sitter import Node

from foldwork.acceptance.reading import syntax as s
from foldwork.acceptance.reading.syntax import Language, Lowering, Rule, child, of_type, text
from foldwork.acceptance.reading.terms import FALSE, NOTHING, NULL, TRUE, Term, joined, name, sequence, string


def _string(lower: Lowering, node: Node) -> Term:
    if not of_type(node, "interpolation"):
        return s.quoted(lower, node)
    return Term("format", "", [lower(part) for part in of_type(node, "string_content", "interpolation")])


def _comparison(lower: Lowering, node: Node) -> Term:
    operands = lower.inside(node)
    symbols = [symbol.type for symbol in node.children_by_field_name("operators")]
    return joined("and", map(s.relation, symbols, operands, operands[1:]))


def _call(lower: Lowering, node: Node) -> Term:
    if generator := of_type(node, "generator_expression"):
        return Term("call", "", (lower.at(node, "function"), lower(generator[0])))
    return s.call(lower, node)


def _slice(lower: Lowering, node: Node) -> Term:
    bounds = [NOTHING]
    for part in node.children:
        if part.type == ":":
            bounds.append(NOTHING)
        else:
            bounds[-1] = lower(part)
    return Term("slice", "", bounds)


def _comprehension(lower: Lowering, node: Node) -> Term:
    body = Term("collect", "", (lower.at(node, "body"),))
    for clause in reversed(of_type(node, "for_in_clause", "if_clause")):
        if clause.type == "if_clause":
            body = Term("if", "", (lower.at(clause, 0), body, NOTHING))
        else:
            body = Term("for", "", (lower.at(clause, "left"), lower.at(clause, "right"), body))
    return Term("comprehension", "", (body,))


def _if(lower: Lowering, node: Node) -> Term:
    chain = NOTHING
    for branch in reversed([node, *node.children_by_field_name("alternative")]):
        if branch.type == "else_clause":
            chain = lower(branch)
        else:
            parts = (lower.at(branch, "condition"), lower.at(branch, "consequence"), chain)
            chain = Term("if", "", parts, branch.start_point[0] + 1)
    return chain


def _match(lower: Lowering, node: Node) -> Term:
    cases = [
        ([lower(label) for label in of_type(case, "case_pattern") if text(label) != "_"], [lower.at(case, -1)])
        for case in of_type(child(node, "body"), "case_clause")
    ]
    return s.switch(lower.at(node, "subject"), cases)


def _try(lower: Lowering, node: Node) -> Term:
    def handler(clause: Node) -> Term:
        caught = lower.at(clause, "value")
        variable, types = caught.args if caught.op == "declare" else (NOTHING, caught)
        return Term("catch", "", (types, variable, lower.at(clause, -1)))

    body = Term("block", "", [*lower.at(node, "body").args, *lower.each(of_type(node, "else_clause"))])
    last = Term("block", "", lower.each(of_type(node, "finally_clause")))
    return Term("try", "", (body, last, *map(handler, of_type(node, "except_clause"))))


def _with(lower: Lowering, node: Node) -> Term:
    body = lower.at(node, "body")
    for item in reversed(lower.inside(child(node, 0))):
        body = Term("with", "", (*(item.args if item.op == "declare" else (NOTHING, item)), body), item.line)
    return body


def _function(lower: Lowering, node: Node) -> Term:
    return s.function(text(child(node, "name")), lower.inside(child(node, "parameters")), lower.body(node))


def _class(lower: Lowering, node: Node) -> Term:
    bases = sequence(lower.inside(child(node, "superclasses")))
    return Term("class", text(child(node, "name")), (bases, lower.at(node, "body")))


def _import(lower: Lowering, node: Node) -> Term:
    source = child(node, "module_name")
    module = Term("module", text(source))
    bindings = [Term("import_all", "", (module,))] if of_type(node, "wildcard_import") else []
    for item in node.children_by_field_name("name"):
        alias = text(child(item, "alias"))
        path = text(child(item, "name") if alias else item)
        path = path if alias or source else path.partition(".")[0]
        value = Term("attr", path, (module,)) if source else Term("module", path)
        bindings.append(Term("import", alias or path, (value,)))
    return Term("group", "", bindings)


RULES: dict[str, Rule] = {
    **s.for_all("module block", s.block),
    **s.for_all("identifier", s.word),
    **s.for_all("integer float", s.numeral),
    **s.for_all("list tuple expression_list pattern_list tuple_pattern list_pattern", s.children("list")),
    **s.for_all("expression_statement case_pattern", s.one_or_list),
    **s.for_all("parenthesized_expression decorator with_item as_pattern_target typed_parameter", s.just(0)),
    **s.for_all("else_clause finally_clause", s.just(-1)),
    **s.for_all("pass_statement keyword_separator positional_separator future_import_statement", s.always(NOTHING)),
    **s.for_all("binary_operator boolean_operator", s.binary),
    **s.for_all("unary_operator not_operator", s.unary),
    **s.for_all("assignment augmented_assignment", s.assignment),
    **s.for_all("list_splat list_splat_pattern", s.shape("spread", 0)),
    **s.for_all("dictionary_splat dictionary_splat_pattern", s.shape("spread_fields", 0)),
    **s.for_all("default_parameter typed_default_parameter", s.shape("default", "name", "value")),
    **s.for_all("list_comprehension set_comprehension dictionary_comprehension generator_expression", _comprehension),
    **s.for_all("function_definition lambda", _function),
    **s.for_all("import_statement import_from_statement", _import),
    **s.for_all("nonlocal_statement global_statement", s.children("nonlocal")),
    "true": s.always(TRUE),
    "false": s.always(FALSE),
    "none": s.always(NULL),
    "string": _string,
    "string_content": lambda lower, node: string(s.unescape(text(node))),
    "interpolation": s.one_or_list,
    "concatenated_string": s.children("format"),
    "set": lambda lower, node: Term("call", "", (name("set"), sequence(lower.inside(node)))),
    "dictionary": s.children("map"),
    "pair": s.shape("pair", "key", "value"),
    "attribute": s.shape("attr", "object", label="attribute"),
    "subscript": lambda lower, node: Term("index", "", lower.inside(node)),
    "slice": _slice,
    "call": _call,
    "keyword_argument": s.shape("kw", "value", label="name"),
    "comparison_operator": _comparison,
    "conditional_expression": s.shape("if", 1, 0, 2),
    "named_expression": s.shape("assign", "name", "value"),
    "as_pattern": s.shape("declare", "alias", 0),
    "await": s.shape("await", 0),
    "yield": s.shape("yield", 0),
    "assert_statement": lambda lower, node: Term("call", "", (name("assert"), lower.at(node, 0))),
    "delete_statement": lambda lower, node: Term("assign", "", (lower.at(node, 0), Term("deleted"))),
    "return_statement": s.shape("return", 0),
    "raise_statement": s.shape("throw", 0),
    "break_statement": s.always(Term("leave", "break")),
    "continue_statement": s.always(Term("leave", "continue")),
    "if_statement": _if,
    "match_statement": _match,
    "for_statement": s.shape("for", "left", "right", "body"),
    "while_statement": s.shape("while", "condition", "body", "step"),
    "try_statement": _try,
    "with_statement": _with,
    "class_definition": _class,
    "decorated_definition": lambda lower, node: s.marked(
        lower.at(node, "definition"), lower.each(of_type(node, "decorator"))
    ),
}

PYTHON = Language("python", tree_sitter_python.language, RULES, r"(^|/)(test[^/]*|[^/]*_test)\.py$")
