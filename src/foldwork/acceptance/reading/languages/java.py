"""Java."""

import textwrap

import tree_sitter_java
from tree_sitter import Node

from foldwork.acceptance.reading import syntax as s
from foldwork.acceptance.reading.syntax import Language, Lowering, Rule, child, of_type, text
from foldwork.acceptance.reading.terms import FALSE, NOTHING, NULL, TRUE, Term, name, sequence, string, unmarked


def _string(lower: Lowering, node: Node) -> Term:
    term = s.quoted(lower, node)
    return string(textwrap.dedent(term.text).removeprefix("\n")) if text(node).startswith('"""') else term


def _field(lower: Lowering, node: Node) -> Term:
    boxed = {"Boolean.TRUE": TRUE, "Boolean.FALSE": FALSE}
    return boxed.get(text(node)) or s.shape("attr", "object", label="field")(lower, node)


def _call(lower: Lowering, node: Node) -> Term:
    title = text(child(node, "name"))
    callee = Term("attr", title, (lower.at(node, "object"),)) if child(node, "object") else name(title)
    return Term("call", "", (callee, *lower.inside(child(node, "arguments"))))


def _creation(lower: Lowering, node: Node) -> Term:
    """An anonymous class with one method is the lambda it could have been."""
    bodies = of_type(node, "class_body")
    members = lower.inside(bodies[0]) if bodies else []
    if len(members) == 1 and of_type(bodies[0], "method_declaration") and text(child(node, "arguments")) == "()":
        return Term("func", "", unmarked(members[0]).args)
    overrides = [Term("class", "", (Term("list"), Term("block", "", s.flattened(members))))] if members else []
    return Term("call", "", (lower.at(node, "type"), *lower.inside(child(node, "arguments")), *overrides))


def _marks(lower: Lowering, node: Node) -> list[Term]:
    """Annotations, and the modifiers that keep JUnit from running something."""
    found = [part for modifiers in of_type(node, "modifiers") for part in modifiers.children]
    kept = ("private", "static", "abstract", "annotation", "marker_annotation")
    return [lower(part) if part.is_named else name(kind) for kind in kept for part in found if part.type == kind]


def _annotation(lower: Lowering, node: Node) -> Term:
    return Term("call", "", (lower.at(node, "name"), *lower.inside(child(node, "arguments"))))


def _method(lower: Lowering, node: Node) -> Term:
    title = "constructor" if node.type == "constructor_declaration" else text(child(node, "name"))
    method = s.function(title, lower.inside(child(node, "parameters")), lower.body(node))
    method.line = (child(node, "name") or node).start_point[0] + 1
    return s.marked(method, _marks(lower, node))


def _lambda(lower: Lowering, node: Node) -> Term:
    parameters = child(node, "parameters")
    lone = parameters and parameters.type == "identifier"
    return s.function("", [lower(parameters)] if lone else lower.inside(parameters), lower.at(node, "body"))


def _class(lower: Lowering, node: Node) -> Term:
    fields = [s.declaration(field, NOTHING) for field in lower.inside(child(node, "parameters"))]
    body = Term("block", "", [*fields, *lower.at(node, "body").args])
    bases = sequence(lower.inside(child(node, "superclass")))
    return s.marked(Term("class", text(child(node, "name")), (bases, body)), _marks(lower, node))


def _variables(lower: Lowering, node: Node) -> Term:
    """A field that Mockito fills in is read as if it were set to `mock(Type)`."""
    variables = lower.each(node.children_by_field_name("declarator"))
    if any(mark.op == "call" and mark.args[0].text == "Mock" for mark in _marks(lower, node)):
        mock = Term("call", "", (name("mock"), lower.at(node, "type")))
        variables = [s.declaration(variable.args[0], mock) for variable in variables]
    return Term("group", "", variables)


def _counted_loop(lower: Lowering, node: Node) -> Term:
    return s.counted_loop(*(lower.at(node, field) for field in ("init", "condition", "update", "body")))


def _switch(lower: Lowering, node: Node) -> Term:
    cases = []
    for case in of_type(child(node, "body"), "switch_rule", "switch_block_statement_group"):
        labels = [term for label in of_type(case, "switch_label") for term in lower.inside(label)]
        cases.append((labels, lower.each(part for part in case.named_children if part.type != "switch_label")))
    return s.switch(lower.at(node, "condition"), cases)


def _try(lower: Lowering, node: Node) -> Term:
    body = Term("block", "", [*lower.inside(child(node, "resources")), *lower.at(node, "body").args])
    last = Term("block", "", lower.each(of_type(node, "finally_clause")))
    return Term("try", "", (body, last, *lower.each(of_type(node, "catch_clause"))))


def _catch(lower: Lowering, node: Node) -> Term:
    caught = of_type(node, "catch_formal_parameter")[0]
    return Term("catch", "", (lower.at(caught, -2), lower.at(caught, "name"), lower.at(node, "body")))


def _import(lower: Lowering, node: Node) -> Term:
    path = text(child(node, 0))
    if of_type(node, "asterisk"):
        return Term("import_all", "", (Term("module", path),))
    owner, _, title = path.rpartition(".")
    member = Term("attr", title, (Term("module", owner),))
    return Term("import", title, (member if of_type(node, "static") else Term("module", path),))


RULES: dict[str, Rule] = {
    **s.for_all("program block class_body interface_body constructor_body", s.block),
    **s.for_all("identifier type_identifier this", s.word),
    **s.for_all("decimal_integer_literal hex_integer_literal binary_integer_literal", s.numeral),
    **s.for_all("decimal_floating_point_literal", s.numeral),
    **s.for_all("string_literal character_literal", _string),
    **s.for_all("array_initializer element_value_array_initializer", s.children("list")),
    **s.for_all("expression_statement parenthesized_expression generic_type class_literal", s.just(0)),
    **s.for_all("cast_expression finally_clause labeled_statement scoped_type_identifier", s.just(-1)),
    **s.for_all("array_creation_expression static_initializer", s.just(-1)),
    **s.for_all("local_variable_declaration field_declaration", _variables),
    **s.for_all("variable_declarator resource", s.shape("declare", "name", "value")),
    **s.for_all("annotation marker_annotation", _annotation),
    **s.for_all("method_declaration constructor_declaration", _method),
    **s.for_all("class_declaration record_declaration interface_declaration enum_declaration", _class),
    **s.for_all("while_statement do_statement", s.shape("while", "condition", "body", "step")),
    **s.for_all("if_statement ternary_expression", s.shape("if", "condition", "consequence", "alternative")),
    **s.for_all("try_statement try_with_resources_statement", _try),
    "package_declaration": s.always(NOTHING),
    "import_declaration": _import,
    "true": s.always(TRUE),
    "false": s.always(FALSE),
    "null_literal": s.always(NULL),
    "field_access": _field,
    "scoped_identifier": s.shape("attr", "scope", label="name"),
    "method_reference": s.shape("attr", 0, label=-1),
    "array_access": s.shape("index", "array", "index"),
    "method_invocation": _call,
    "object_creation_expression": _creation,
    "element_value_pair": s.shape("kw", "value", label="key"),
    "binary_expression": s.binary,
    "instanceof_expression": lambda lower, node: s.relation("instanceof", lower.at(node, 0), lower.at(node, 1)),
    "unary_expression": s.unary,
    "update_expression": s.increment,
    "assignment_expression": s.assignment,
    "lambda_expression": _lambda,
    "formal_parameter": lambda lower, node: name(text(child(node, "name")), text(child(node, "type"))),
    "spread_parameter": lambda lower, node: Term("spread", "", lower.at(node, -1).args[:1]),
    "assert_statement": lambda lower, node: Term("call", "", (name("assert"), lower.at(node, 0))),
    "return_statement": s.shape("return", 0),
    "throw_statement": s.shape("throw", 0),
    "break_statement": s.always(Term("leave", "break")),
    "continue_statement": s.always(Term("leave", "continue")),
    "switch_expression": _switch,
    "for_statement": _counted_loop,
    "enhanced_for_statement": s.shape("for", "name", "value", "body"),
    "catch_clause": _catch,
    "catch_type": s.one_or_list,
}

_COLLECTED = r"^(?!(.*/)?src/main/)(.*/)?(Test[^/]*|[^/]*(Tests?|TestCase|IT))\.java$"
JAVA = Language("java", tree_sitter_java.language, RULES, _COLLECTED, typed=True)
