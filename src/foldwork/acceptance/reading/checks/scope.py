"""The variables of a module, class, function or block."""

from collections.abc import Callable
from dataclasses import dataclass, field

from foldwork.acceptance.reading.terms import Term

Lookup = Callable[[str], Term | None]


@dataclass(eq=False)
class Scope:
    path: str
    parent: "Scope | None" = None
    doubt: int = 0
    """How many undecided branches were open when it began."""
    values: dict[str, Term] = field(default_factory=dict)
    inherited: list[Lookup] = field(default_factory=list)
    """Base classes, wildcard imports and the other files of a package."""
    outer_names: set[str] = field(default_factory=set)
    """Python's `nonlocal` and `global` names."""
    _searching: bool = False

    def member(self, name: str) -> Term | None:
        if name in self.values or self._searching:
            return self.values.get(name)
        self._searching = True  # modules may import each other
        try:
            return next((found for lookup in self.inherited if (found := lookup(name))), None)
        finally:
            self._searching = False

    def find(self, name: str) -> Term | None:
        scope: Scope | None = self
        while scope:
            if (name in scope.values or scope.inherited) and (found := scope.member(name)):
                return found
            scope = scope.parent
        return None

    def holder(self, name: str) -> "Scope | None":
        scope: Scope | None = self
        while scope and name not in scope.values and not (scope.inherited and scope.member(name)):
            scope = scope.parent
        return scope
