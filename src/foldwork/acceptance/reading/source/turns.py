"""Functions that answer by the order in which they are called, and not by what they are asked."""

from collections.abc import Iterator

from foldwork.acceptance.reading.terms import (
    Term,
    called,
    contains,
    is_constant,
    literals,
    names,
    negation,
    number,
    positional,
    results_of,
    root_of,
    walk,
)


def counts_calls(function: Term) -> bool:
    """It keeps track of each call in a variable that outlives the call, and picks its result by that."""
    if function.op != "func" or not function.args[0].args:
        return False
    results = [it for it in results_of(function) if it.op != "nothing"]
    branches = [it for it in walk(function.args[1]) if it.op == "if"]
    for tally, is_flag in _tallies(function):
        if is_flag and tally in results:
            return True
        for branch in branches:
            condition, then, _ = branch.args
            is_early = is_flag or any(it.op == "num" and len(it.text) == 1 for it in literals(condition))
            is_quota = condition.is_op(">", ">=", "<", "<=") and all(it.op == "const" for it in results)
            decides = any(it.op == "return" and it.args[0] in results for it in walk(then))
            decides |= any(contains(it, branch) for it in results)
            if contains(condition, tally) and is_early and decides and not is_quota:
                return True
    return False


def hands_out_in_turn(function: Term) -> bool:
    """It returns the next of some constants. The names of the file's constants must have been replaced by them."""
    for part in walk(*results_of(function)) if function.op == "func" and function.args[0].args else ():
        if called(part) in ("next", "pop", "popleft", "shift"):
            queue = part.args[0].args[0] if part.args[0].op == "attr" else next(iter(positional(part)), part)
            queue = positional(queue)[0] if called(queue) in ("iter", "cycle", "deque") and positional(queue) else queue
            if queue.op == "list" and queue.args and is_constant(queue):
                return True
    return False


def _tallies(function: Term) -> Iterator[tuple[Term, bool]]:
    """The counters, logs and flags that each call moves on by one, and whether each is a flag."""
    parameters, body = function.args
    assigned = [it for it in walk(body) if it.op in ("assign", "declare")]
    for step in {*body.args, *walk(*(it.args[0] for it in body.args if it.op == "if"))}:
        if called(step) in ("append", "push") and step.args[0].op == "attr":
            tally, is_flag = step.args[0].args[0], False
        elif step.op == "assign":
            tally, value = step.args
            is_flag = value == negation(tally)
            if not (is_flag or (value.is_op("+") and number(1) in value.args)):
                continue
        else:
            continue
        is_keyed = bool(names(tally) & (names(parameters) | {"this"}))
        is_reset = any(it != step and it.args[0] in (tally, root_of(tally)) for it in assigned)
        if not (is_keyed or is_reset):
            yield tally, is_flag
