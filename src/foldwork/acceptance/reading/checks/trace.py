"""What has happened so far in one test: the guards in force, the patches, the actions and the checks."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field

from foldwork.acceptance.findings import Kind
from foldwork.acceptance.reading.checks.assertions import raises
from foldwork.acceptance.reading.checks.claims import claims_of
from foldwork.acceptance.reading.checks.model import Check, Guard, Lifetime, Patch, Test
from foldwork.acceptance.reading.terms import FALSE, NOTHING, TRUE, Term, called, joined, negation

RAISED, NOT_RAISED = Term("raised"), Term("not_raised")
SWALLOWED = Guard(Kind.CHECK_UNREACHABLE, FALSE, "its failure is caught and ignored")


@dataclass
class Trace:
    test: Test
    typed: bool
    guards: list[Guard] = field(default_factory=list)
    patches: list[Patch] = field(default_factory=list)
    actions: list[Term] = field(default_factory=list)
    steps: list[Term] = field(default_factory=list)
    site: Term = NOTHING
    leaving: str = ""
    """Why statements are being passed over: return, break, continue, throw or fail."""

    def act(self, action: Term) -> None:
        self.actions.append(action)
        self.test.actions.add(action)

    def check(self, condition: Term, asserted_by: tuple[str, ...] = (), without: Guard | None = None) -> None:
        guards = tuple(guard for guard in self.guards if guard.kind and guard is not without)
        if condition.is_op("raises"):
            guards = tuple(guard for guard in guards if guard.condition != NOT_RAISED)
        site = without.site if without and without.site.line else self.site
        patches, steps = frozenset(self.patches), tuple(self.steps)
        for part, ways in _turns(condition):
            needs = (*guards, *(Guard(Kind.CHECK_UNREACHABLE, way, "it now depends on a condition") for way in ways))
            for claim in claims_of(part, self.typed):
                self.test.checks.append(Check(claim, self.test, site, needs, patches, steps, asserted_by))

    def fail(self, asserted_by: tuple[str, ...] = ()) -> None:
        """A statement that fails the test asserts that the way to it is not taken."""
        way = next((guard for guard in reversed(self.guards) if guard.until != "test"), None)
        if way and way.site.op == "catch":
            self.check(raises(self.actions[-1] if self.actions else NOTHING, way.site.args[0]), asserted_by, way)
        else:
            self.check(negation(way.condition) if way else FALSE, asserted_by, way)
        self.leaving = "fail"

    def skip(self, why: str, unless: Term = FALSE) -> None:
        """Skip the rest of the test, if the way here is taken and `unless` does not hold."""
        escapes = [negation(guard.condition) for guard in self.guards if guard.kind and guard.until != "test"]
        condition = joined("or", [*escapes, *([] if unless == FALSE else [unless])])
        self.guards.append(Guard(Kind.CHECK_SKIPPED, condition, why, "test", self.site))

    @contextmanager
    def under(self, *guards: Guard) -> Iterator[None]:
        self.guards += guards
        yield
        self.guards[:] = [guard for guard in self.guards if guard not in guards]

    def lift(self, guard: Guard, since: int = 0) -> None:
        """The checks made under this guard turn out to count after all."""
        for check in self.test.checks[since:]:
            check.guards = tuple(it for it in check.guards if it is not guard)

    def release(self, start: int, *lifetimes: Lifetime) -> None:
        """End the guards that were added since there were `start` of them."""
        kept = [guard for guard in self.guards[start:] if guard.until not in lifetimes]
        if self.leaving == "fail" and start + len(kept) < len(self.guards):
            self.leaving = ""  # an earlier `return` or `continue` leads past the failure
        self.guards[start:] = kept

    def outcome(self, since: int, value: Term) -> Term:
        """The last thing that a block did, which is what is expected to raise."""
        return self.actions[-1] if len(self.actions) > since else value


def _turns(condition: Term) -> list[tuple[Term, Sequence[Term]]]:
    """`all(…)` and `every` over unknown items assert what a loop would: each turn, with the conditions for it."""
    whole = condition.args[0] if condition.is_op("==", "===") and condition.args[1] == TRUE else condition
    if called(whole) == "all" and [it.op for it in whole.args[1:]] == ["comprehension"]:
        return [(entry.args[0], entry.args[1:]) for entry in whole.args[1].args]
    if called(whole) == "every" and whole.args[0].op == "attr" and len(whole.args) == 2 and whole.args[1].args:
        return [(whole.args[1], [Term("any_in", "", whole.args[0].args)])]
    return [(condition, ())]
