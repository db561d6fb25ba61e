"""Telling a module of assertion helpers from source, where its path does not."""

import re

from foldwork.acceptance.reading.terms import Term, definitions, dotted, results_of

_IMPORTS_ASSERTIONS = re.compile(r"""(from |require\()['"]((node:)?assert(/strict)?|chai|vitest|@jest/globals)['"]""")
_ASSERTION = re.compile(r"(?i)(^|\.)(assert|expect)")
_CLASS = re.compile(r"(?m)^(export )?(default )?class ")


def may_hold_helpers(path: str, text: str) -> bool:
    """A look at the text, which saves parsing most source."""
    asserts = " assert " in text if path.endswith(".py") else _IMPORTS_ASSERTIONS.search(text)
    return bool(asserts) and not _CLASS.search(text)


def is_mostly_assertions(body: Term) -> bool:
    """Source asserts before it does its work. For a helper, asserting is the work, and so comes last."""
    functions = [it for _, it in definitions(body, nested=False) if it.op == "func"]
    helpers = [it for it in functions if _ends_in_assertion(it.args[1]) and all(map(_gives_nothing, results_of(it)))]
    return 2 * len(helpers) >= len(functions) > 0


def _ends_in_assertion(statement: Term) -> bool:
    if statement.op in ("block", "for", "with", "return", "await"):
        return any(map(_ends_in_assertion, statement.args[-1:]))
    if statement.op == "if":
        return any(map(_ends_in_assertion, statement.args[1:]))
    return statement.op == "call" and bool(_ASSERTION.search(dotted(statement)))


def _gives_nothing(result: Term) -> bool:
    return result.op == "nothing" or _ends_in_assertion(result)
