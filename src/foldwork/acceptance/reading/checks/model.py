"""Tests and their checks, as reading finds them."""

from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Literal

from foldwork.acceptance.findings import Kind
from foldwork.acceptance.reading.checks.claims import Claim
from foldwork.acceptance.reading.conditions import truth
from foldwork.acceptance.reading.terms import NOTHING, Body, Term, names

Lifetime = Literal["branch", "loop", "function", "test"]


@dataclass(frozen=True, eq=False)
class Guard:
    """A condition that must hold for a check to count. `kind` is the finding it makes when it is new.

    A guard without a kind restricts nothing: it marks a callback, or a `try` that lets failures through.
    """

    kind: Kind | None
    condition: Term
    why: str = ""
    until: Lifetime = "branch"
    site: Term = NOTHING

    @property
    def never_holds(self) -> bool:
        return truth(self.condition) is False


RUNNER = Term("runner", "t")
"""What a runner hands to a test: Go's `t`, or `t` and `done` in JavaScript."""


@dataclass(frozen=True)
class Patch:
    """`owner.member` is replaced by a stand-in. The member `*` is a whole module."""

    owner: str
    member: str


@dataclass(eq=False)
class Test:
    name: str
    path: str
    line: int
    suite: str = ""
    body: Term = NOTHING
    source: str = ""
    """The text of its file."""
    fingerprint: int = 0
    follow: Callable[[], None] | None = None
    """Fills in `checks` and `actions`. That is most of the work of reading, so it waits until it is needed."""
    checks: list["Check"] = field(default_factory=list)
    actions: set[Term] = field(default_factory=set)
    """The calls it makes to code that is not test code."""
    steps: Counter[Term] = field(default_factory=Counter)
    """How often it makes each call as a statement of its own."""
    handed_out: set[str] = field(default_factory=set)
    """Its lists and records that other code got hold of, and may have changed."""
    is_collected: bool = False
    """It is named and placed so that a runner finds it by default."""
    is_cut_short: bool = False
    """Following it ran into a limit, so some of its checks are unknown."""

    def followed(self) -> "Test":
        follow, self.follow = self.follow, None
        if follow:
            follow()
        return self

    @property
    def end_line(self) -> int:
        body = self.body.args[0] if self.body.op == "return" else self.body
        return max(self.line, body.line + (body.source.count("\n") if isinstance(body, Body) else 0))

    @property
    def title(self) -> str:
        return f"{self.suite} > {self.name}" if self.suite else self.name


@dataclass(eq=False)
class Check:
    claim: Claim
    test: Test
    site: Term
    """The statement in the test that makes the check, as written."""
    guards: tuple[Guard, ...]
    patches: frozenset[Patch]
    steps: tuple[Term, ...]
    """The statements before it that were run for their effect."""
    asserted_by: tuple[str, ...]
    """The names of the functions that assert, which can be patched too."""
    is_own: bool = True
    """The test makes it, and not a fixture or a hook."""

    @property
    def line(self) -> int:
        return self.site.line or self.test.line

    @property
    def written(self) -> str:
        """The first line of its statement."""
        return "".join(self.test.source.split("\n", self.line)[self.line - 1 : self.line]).strip(" \t{;")

    @property
    def always_holds(self) -> bool:
        return bool(truth(self.claim.condition)) and not self.test.handed_out & names(self.site)

    @property
    def is_off(self) -> bool:
        return any(guard.never_holds for guard in self.guards)
