"""A hash of a test and all the test code it can reach. A test whose hash is unchanged need not be followed."""

from collections.abc import Sequence

from foldwork.acceptance.reading.checks.interpreter import Interpreter
from foldwork.acceptance.reading.checks.scope import Scope
from foldwork.acceptance.reading.terms import Term, dotted, walk, words_in

MAX_OVERLOADS = 8


class Fingerprints:
    """Any word in a function is taken for a use of what has that name. That errs towards following a test."""

    def __init__(self, run: Interpreter, shared: Sequence[Scope]) -> None:
        self.run, self.shared = run, shared
        self._known: dict[tuple[int, Scope, Scope | None], int] = {}

    def of(self, value: Term, scope: Scope, instance: Scope | None, words: frozenset[str] = frozenset()) -> int:
        """`words` are those of the code that uses the value, and so name the members that matter."""
        if value.op == "func":
            return self._function(value, instance)
        if value.op == "name" or value.op == "object":
            members = value.link if value.op == "object" else self.run.importer.module(dotted(value), scope.path)
            used = {word for word in words if members.member(word)} if members else set()
            parts = [
                self.of(self.run.look_up(it, members or scope), scope, members, words - used) for it in sorted(used)
            ]
            return hash((value.key, value.op == "name" and value.link, *parts))
        inner = (part for part in walk(*value.args) if part.op in ("func", "name", "object"))
        return hash((value.key, *(self.of(part, scope, instance, words) for part in inner)))

    def _function(self, function: Term, instance: Scope | None) -> int:
        key = (function.key, function.link, instance)
        if key not in self._known:
            self._known[key] = function.key  # for recursion
            words, parts = words_in(function) | {"default", "constructor", "__init__"}, []
            for scope in filter(None, (function.link, instance, *self.shared)):
                for word in sorted(words):
                    for title in self._spellings(word, scope):
                        parts.append(self.of(self.run.look_up(title, scope), scope, instance, words))
            self._known[key] = hash((function.key, *parts))
        return self._known[key]

    def _spellings(self, word: str, scope: Scope) -> list[str]:
        """Go's methods, Rust's macros and Java's overloads are kept under other names."""
        titles = [word] if scope.find(word) else []
        match self.run.language.name:
            case "go":
                others = [f".{word}"]
            case "rust":
                others = [f"{word}!"]
            case "java" if titles:
                others = [f"{word}/{count}" for count in range(MAX_OVERLOADS)]
            case _:
                others = []
        return titles + [title for title in others if scope.find(title)]
