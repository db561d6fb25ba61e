"""What the source's defaults and constants say about a test's call, so that spelling them out changes nothing."""

from foldwork.acceptance.reading.side import Side
from foldwork.acceptance.reading.simplify import simplify
from foldwork.acceptance.reading.terms import Term, is_constant, positional, rewrite


def shortest(subject: Term, side: Side) -> Term:
    """Without arguments that repeat a default, and with the source's constants as their values."""

    def step(part: Term) -> Term:
        named = part.args[0] if part.op == "call" else part
        definition = side.definition(named.link, named.text) if named.op == "name" and named.link else None
        if definition and part.op == "call" and definition.op == "func":
            return _without_defaults(part, definition.args[0].args)
        return definition if definition and part is named and is_constant(definition) else simplify(part)

    return rewrite(subject, step) if subject.op != "name" else subject


def _without_defaults(call: Term, parameters: tuple[Term, ...]) -> Term:
    defaults = {Term("kw", it.args[0].text, it.args[1:]) for it in parameters if it.op == "default"}
    given = positional(call)
    while 0 < len(given) <= len(parameters) and parameters[len(given) - 1].args[1:] == (given[-1],):
        given.pop()
    return call.having([call.args[0], *given, *(it for it in call.args if it.op == "kw" and it not in defaults)])
