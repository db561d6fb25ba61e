"""Tests that have been declared and wait to be followed."""

from dataclasses import dataclass, field

from foldwork.acceptance.reading.checks.model import Guard, Patch
from foldwork.acceptance.reading.terms import NOTHING, Term


@dataclass(eq=False)
class Declared:
    name: str
    function: Term
    marks: tuple[Term, ...] = ()
    guards: tuple[Guard, ...] = ()
    row: tuple[Term, ...] = ()
    line: int = 0


@dataclass(eq=False)
class Suite:
    """A file, a class, a module or a `describe` block. What it sets holds for all that it contains."""

    name: str = ""
    members: list["Declared | Suite"] = field(default_factory=list)
    marks: tuple[Term, ...] = ()
    guards: list[Guard] = field(default_factory=list)
    patches: list[Patch] = field(default_factory=list)
    before: list[Term] = field(default_factory=list)
    after: list[Term] = field(default_factory=list)
    instance: Term = NOTHING
