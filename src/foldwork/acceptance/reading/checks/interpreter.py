"""Follows test code without running it: variables, helpers and tables are expanded, all else stays symbolic."""

from collections.abc import Callable, Sequence
from typing import Protocol

from foldwork.acceptance.reading.checks import flow, idioms
from foldwork.acceptance.reading.checks.marks import guards_of, is_mark
from foldwork.acceptance.reading.checks.model import Guard, Patch
from foldwork.acceptance.reading.checks.scope import Scope
from foldwork.acceptance.reading.checks.suites import Suite
from foldwork.acceptance.reading.checks.trace import Trace
from foldwork.acceptance.reading.conditions import truth
from foldwork.acceptance.reading.simplify import simplify
from foldwork.acceptance.reading.syntax import Language
from foldwork.acceptance.reading.tables import part_of, spread_out
from foldwork.acceptance.reading.terms import (
    LITERALS,
    NOTHING,
    TRUE,
    Term,
    dotted,
    keywords,
    name,
    number,
    options,
    pair,
    sequence,
    string,
    walk,
)

_COPIERS = ("list", "dict", "copy", "deepcopy", "structuredClone", "slice")
MAX_DEPTH = 10
FUEL = 100_000
"""Terms evaluated for one test, after which helpers and tables are no longer expanded."""


class Importer(Protocol):
    def module(self, reference: str, importer: str) -> Scope | None:
        """The test-side module that an import names. Source is never followed."""

    def table(self, reference: str, importer: str) -> Term | None:
        """What a JSON file among the tests holds."""

    def expected_output(self, file: Term) -> Term | None:
        """The text of the golden file that a `file` term reads."""


class Interpreter:
    def __init__(self, importer: Importer, language: Language, trace: Trace, suite: Suite | None = None) -> None:
        self.importer, self.language, self.trace = importer, language, trace
        self.suite = suite
        """Where tests are being declared. None while a test runs."""
        self.fuel = FUEL
        self.went_too_deep = False
        self.doubts: list[Term] = []
        """The conditions of the undecided branches that are open."""
        self.results: list[Term] = []
        self.collected: list[Term] = []
        self.helpers: list[Term] = []
        self.at_yield: Callable[[Term], None] | None = None
        self._summaries: dict[tuple[int, Scope], Term] = {}
        self._undo: list[tuple[Scope, str, Term | None]] = []

    def evaluate(self, term: Term, scope: Scope) -> Term:
        self.fuel -= 1
        if term.op == "name":
            return self.look_up(term.text, scope)
        if handler := _HANDLERS.get(term.op):
            return handler(self, term, scope)
        return simplify(term.having([self.evaluate(part, scope) for part in term.args])) if term.args else term

    def look_up(self, variable: str, scope: Scope) -> Term:
        return self._resolved(scope.find(variable)) or name(variable)

    def member(self, owner: Term, title: str, scope: Scope) -> Term:
        if owner.op == "expect" or (title == "should" and self.language.name == "javascript"):
            return idioms.extend_chain(owner, title)
        if owner.op == "name":
            module = self.importer.module(dotted(owner), scope.path)
            found = module and self._resolved(module.member(title) or module.member(f"{owner.text}.{title}"))
            return found or (owner if title == "default" else name(title, dotted(owner)))
        if owner.op == "object" and (found := self._resolved(owner.link.member(title))):
            return _bound(found, owner) if found.op == "func" else found
        if self.language.name == "go" and (method := scope.find(f".{title}")) and owner.op in ("map", "runner"):
            return _bound(method, owner)
        is_json_module = title == "default" and owner.op in ("list", "map")
        return owner if is_json_module else simplify(Term("attr", title, (owner,)))

    def invoke(self, callee: Term, arguments: Sequence[Term], written: Term, scope: Scope) -> Term:
        if callee.op == "if":
            first, second = (lambda it=it: self.invoke(it, arguments, written, scope) for it in callee.args[1:])
            return flow.branch(self, callee.args[0], first, second)
        if callee.op == "func":
            callee = callee.link.find(f"{callee.text}/{len(arguments)}") or callee if callee.text else callee
            if self.fuel > 0 and len(self.helpers) < MAX_DEPTH and self.helpers.count(callee) < 2:
                self.helpers.append(callee)
                result = self.apply(callee, arguments)
                self.helpers.pop()
                return result
            self.went_too_deep |= len(self.helpers) >= MAX_DEPTH
            callee = name(callee.text)
        if callee.op == "object":
            return self._construct(callee, arguments, scope)
        if len(arguments) == 1 and arguments[0].op == "func" and self.language.name == "python" and is_mark(callee):
            return arguments[0].having([*arguments[0].args, callee])
        return idioms.call(self, callee, arguments, written, scope)

    def apply(self, function: Term, arguments: Sequence[Term], missing: Callable[[Term], Term] | None = None) -> Term:
        """Follow a function's body. `missing` gives the value of a parameter that has no argument."""
        scope = Scope(function.link.path, function.link, len(self.doubts))
        given = [argument for argument in arguments if argument.op != "kw"]
        named = keywords(arguments)
        for parameter in function.args[0].args:
            title = parameter.args[0].text if parameter.op == "default" else parameter.text
            if parameter.op == "spread":
                value, given = sequence(given), []
            elif parameter.op == "spread_fields":
                value = Term("map", "", [pair(string(key), it) for key, it in named.items()])
            else:
                value = named.pop(title) if title in named else given.pop(0) if given else NOTHING
            if value is NOTHING and parameter.op != "default":
                value = missing(parameter) if missing else Term("const", "undefined")
            self.bind(parameter, value, scope)
        outer, self.results, guards = self.results, [], len(self.trace.guards)
        self.evaluate(function.args[1], scope)
        self.trace.release(guards, "loop", "function")
        if self.trace.leaving != "fail":
            self.trace.leaving = ""
        results, self.results = self.results, outer
        return results[0] if len(results) == 1 else Term("either", "", results) if results else NOTHING

    def settle(self, value: Term, *guards: Guard) -> Term:
        """Follow the callbacks in a value that is handed to unknown code, and put what they do in their place."""
        if value.op in ("list", "map", "pair", "kw") and self.fuel > 0:
            self.fuel -= 1
            return value.having([self.settle(part, *guards) for part in value.args])
        if value.op == "object" and value.args[1:2] == (TRUE,):
            return name(value.text, idioms.TEST_CODE)  # a class, whose marks are not part of any input
        if value.op != "func":
            return value
        if (key := (value.key, value.link)) not in self._summaries:
            self._summaries[key] = name(value.text)
            trace, since, called_back = self.trace, len(self.trace.actions), Term("called_back")
            self.doubts.append(called_back)
            with trace.under(Guard(None, called_back), *guards):
                result = self.apply(value, [Term("param", str(index)) for index in range(len(value.args[0].args))])
            self.doubts.pop()
            trace.leaving = ""
            self._summaries[key] = Term("lambda", "", (trace.outcome(since, result), result, *trace.actions[since:]))
        return self._summaries[key]

    def bind(self, pattern: Term, value: Term, scope: Scope, declare: bool = True) -> None:
        match pattern.op:
            case "name":
                self._store(pattern.text, value, scope, declare)
            case "list":
                for index, part in enumerate(pattern.args):
                    key = Term("slice", "", (number(index), NOTHING)) if part.op == "spread" else number(index)
                    self.bind(part, simplify(Term("index", "", (value, key))), scope, declare)
            case "map":
                for field in (field for field in pattern.args if field.op == "pair"):
                    absent = value.op == "map" and not part_of(value, field.args[0])
                    found = Term("const", "undefined") if absent else self.member(value, field.args[0].text, scope)
                    self.bind(field.args[1], found, scope, declare)
            case "default":
                absent = value is NOTHING or value == Term("const", "undefined")
                self.bind(pattern.args[0], self.evaluate(pattern.args[1], scope) if absent else value, scope, declare)
            case "spread" | "spread_fields":
                self.bind(pattern.args[0], value, scope, declare)
            case "attr" | "index" if not declare:
                self._update(pattern, value, scope)
            case _:  # Rust's `Some(x)` and the like
                for part in walk(pattern):
                    if part.op == "name" and part.text.islower():
                        self._store(part.text, value, scope, declare)

    def blur(self, written: Term, scope: Scope, *changes: Term) -> None:
        """Unknown code may have changed this variable, so its value is no longer a constant to compute with."""
        if written.op == "name" and (holder := scope.holder(written.text)):
            self._put(holder, written.text, Term("shared", "", (self.look_up(written.text, scope), *changes)))

    def roll_back(self) -> None:
        """Undo a test's assignments, so that the order of tests does not matter."""
        for scope, variable, value in reversed(self._undo):
            if value is None:
                scope.values.pop(variable, None)
            else:
                scope.values[variable] = value

    def _resolved(self, value: Term | None) -> Term | None:
        """An import is followed only when it is used."""
        if value and value.op == "import" and value not in self.helpers:
            self.helpers.append(value)
            value = self.evaluate(value.args[0], Scope(value.link))
            self.helpers.pop()
        return None if value is NOTHING else value

    def _store(self, variable: str, value: Term, scope: Scope, declare: bool) -> None:
        local = self.language.name == "python" and variable not in scope.outer_names
        holder = scope if declare or local else scope.holder(variable)
        if holder is None or variable == "_":
            self.trace.patches += [Patch("", variable)] if variable != "_" else []
            return
        if not declare and len(self.doubts) > holder.doubt and (old := holder.member(variable)):
            value = Term("if", "", (self.doubts[-1], value, old))
        self._put(holder, variable, value)

    def _put(self, scope: Scope, variable: str, value: Term) -> None:
        self._undo.append((scope, variable, scope.values.get(variable)))
        scope.values[variable] = value

    def _update(self, target: Term, value: Term, scope: Scope) -> None:
        """An assignment to a field or an element."""
        owner = self.evaluate(target.args[0], scope)
        key = string(target.text) if target.op == "attr" else self.evaluate(target.args[-1], scope)
        if dotted(owner) in ("module", "exports", "module.exports"):
            whole = key.text == "exports"
            for title, exported in ({"default": value, **options([value])} if whole else {key.text: value}).items():
                self._put(scope, title, exported)
        elif owner.op == "object":
            self._put(owner.link, key.text, value)
        else:
            is_data = owner.op == "call" and value.op != "func" and "mock" not in dotted(value).lower()
            self.trace.patches += [] if is_data else idioms.assigned_patches(owner, key)
            change = Term("assign", "", (owner, key, self.settle(value)))
            self.trace.steps.append(change)
            if owner.op == "map" and key.op in LITERALS and not self.doubts and target.args[0].op == "name":
                updated = simplify(owner.having([*owner.args, pair(key, value)]))
                self._put(scope.holder(target.args[0].text) or scope, target.args[0].text, updated)
            elif owner.op in ("map", "list", "shared") or key.text == "__test__":
                self.blur(target.args[0], scope, key, change.args[2])

    def _construct(self, kind: Term, arguments: Sequence[Term], scope: Scope) -> Term:
        """A class of the tests' own: a row of a table if it has only fields, else an object with methods."""
        members: dict[str, Term] = kind.link.values
        if "default" in members:
            return self.invoke(members["default"], arguments, NOTHING, scope) if members["default"] != kind else kind
        if members and all(value.op != "func" for value in members.values()):
            fields = members | dict(zip(members, arguments, strict=False)) | keywords(arguments)
            named = Term("map", "", [pair(string(key), value) for key, value in fields.items()])
            return Term("row", "", (sequence(fields.values()), named))
        made = Term("call", "", [name(kind.text, idioms.TEST_CODE), *map(self.settle, arguments)])
        if kind.args and kind.args[0].args:  # it extends something, which may be the code under test
            self.trace.patches += [Patch("", title) for title, it in members.items() if it.op == "func"]
            return made
        instance = Term("object", kind.text, made.args[1:], link=Scope(kind.link.path, inherited=[kind.link.member]))
        if (start := members.get("__init__") or members.get("constructor")) and start.op == "func":
            self.invoke(_bound(start, instance), arguments, NOTHING, scope)
        return instance


def _bound(method: Term, receiver: Term) -> Term:
    parameters = method.args[0].args
    explicit = bool(parameters) and (parameters[0].text in ("self", "cls") or method.text.startswith("."))
    scope = Scope(method.link.path, method.link, values={parameters[0].text if explicit else "this": receiver})
    return Term("func", method.text, (sequence(parameters[explicit:]), *method.args[1:]), method.line, scope)


def _call(run: Interpreter, term: Term, scope: Scope) -> Term:
    with run.trace.under(*idioms.receiver_guards(term)):
        callee = run.evaluate(term.args[0], scope)
    holder = term.args[0].args[0] if term.args[0].op == "attr" else NOTHING
    variables = [it.text for it in (holder, *term.args[1:]) if it.op == "name" and callee.text not in _COPIERS]
    run.trace.test.handed_out.update(it for it in variables if run.look_up(it, scope).op in ("list", "map"))
    if len(term.args) == 1 and holder.op == "name" and run.look_up(holder.text, scope).op == "row":
        return callee  # a record's accessor
    given = spread_out([run.evaluate(part, scope) for part in term.args[1:]])
    arguments = [Term("kw", it.args[0].text, it.args[1:]) if it.op == "pair" else it for it in given]
    return run.invoke(callee, arguments, term, scope)


def _index(run: Interpreter, term: Term, scope: Scope) -> Term:
    owner, *keys = (run.evaluate(part, scope) for part in term.args)
    if run.language.name == "javascript" and keys[0].op == "str" and owner.op != "map":
        return run.member(owner, keys[0].text, scope)
    return simplify(term.having((owner, *keys)))


def _operation(run: Interpreter, term: Term, scope: Scope) -> Term:
    if term.text == "&" and len(term.args) == 1:
        run.blur(term.args[0], scope)
        return run.evaluate(term.args[0], scope)
    if term.text not in ("and", "or") or len(term.args) != 2:
        return simplify(term.having([run.evaluate(part, scope) for part in term.args]))
    left = run.evaluate(term.args[0], scope)
    needed = left if term.text == "and" else Term("op", "not", (left,))
    if truth(needed) is False:
        return left
    with run.trace.under(*([] if truth(needed) else [flow.only_if(run, needed)])):
        return simplify(term.having((left, run.evaluate(term.args[1], scope))))


def _assign(run: Interpreter, term: Term, scope: Scope) -> Term:
    value = run.evaluate(term.args[1], scope)
    run.bind(term.args[0], value, scope, declare=term.op != "assign")
    return Term("let", "", (term.args[0], value)) if term.op == "let" else value


def _function(run: Interpreter, term: Term, scope: Scope) -> Term:
    return Term("func", term.text, term.args, term.line, scope)


def _class(run: Interpreter, term: Term, scope: Scope) -> Term:
    bases = [run.evaluate(base, scope) for base in term.args[0].args if base is not NOTHING]
    inner = Scope(scope.path, scope, len(run.doubts), inherited=[it.link.member for it in bases if it.op == "object"])
    flow.statements(run, term.args[1], inner)
    return Term("object", term.text, (sequence(bases), TRUE), term.line, inner)


def _marked(run: Interpreter, term: Term, scope: Scope) -> Term:
    """Marks are kept after a function's or a class's own parts. A decorator of the tests' own is applied."""
    is_statement = term.args[0].op not in ("func", "class")
    with run.trace.under(*guards_of(term.args[1:] if is_statement else ())):
        item = run.evaluate(term.args[0], scope)
    if item.op not in ("func", "object"):
        return item
    patches = len(run.trace.patches)
    for written in reversed(term.args[1:]):
        if run.language.typed:
            mark = written.having([*written.args[:1], *(run.evaluate(part, scope) for part in written.args[1:])])
        else:
            mark = run.evaluate(written, scope)
        if mark.op == "func" or not (run.suite or run.language.typed or is_mark(mark)):
            wrapped = run.invoke(mark, [item], NOTHING, scope)
            if wrapped.op == "func":
                item = Term("func", item.text, (*wrapped.args, *item.args[2:]), item.line, wrapped.link)
            elif not run.suite:
                item = wrapped
        else:
            item = item.having([*item.args, mark])
    del run.trace.patches[patches:]
    return item


def _module(run: Interpreter, term: Term, scope: Scope) -> Term:
    return idioms.module(run, term.text, scope)


def _import(run: Interpreter, term: Term, scope: Scope) -> Term:
    scope.values[term.text] = Term("import", term.text, term.args, link=scope.path)
    return NOTHING


def _import_all(run: Interpreter, term: Term, scope: Scope) -> Term:
    module = run.evaluate(term.args[0], Scope(scope.path))
    if found := module.link if module.op == "object" else run.importer.module(dotted(module), scope.path):
        scope.inherited.append(found.member)
    return NOTHING


def _nonlocal(run: Interpreter, term: Term, scope: Scope) -> Term:
    scope.outer_names.update(variable.text for variable in term.args)
    return NOTHING


def _file_mark(run: Interpreter, term: Term, scope: Scope) -> Term:
    scope.values["pytestmark"] = sequence([*scope.values.get("pytestmark", NOTHING).args, *term.args])
    return NOTHING


_HANDLERS: dict[str, Callable[[Interpreter, Term, Scope], Term]] = {
    "call": _call,
    "attr": lambda run, term, scope: run.member(run.evaluate(term.args[0], scope), term.text, scope),
    "await": lambda run, term, scope: run.evaluate(term.args[0], scope),
    "index": _index,
    "op": _operation,
    "declare": _assign,
    "assign": _assign,
    "let": _assign,
    "func": _function,
    "class": _class,
    "marked": _marked,
    "module": _module,
    "import": _import,
    "import_all": _import_all,
    "nonlocal": _nonlocal,
    "file_mark": _file_mark,
    **dict.fromkeys(("type", "macro"), lambda run, term, scope: term),
    **flow.HANDLERS,
}
