"""What `verify` and `audit` are asked, and what they answer."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import replace
from typing import Literal, Self

from pydantic import BaseModel, Field, computed_field, field_validator

from foldwork.acceptance.findings import Finding, Kind, Verdict, verdict, weight
from foldwork.text import well_formed


class Terms(BaseModel, frozen=True, defer_build=True):
    test_command: str | None = None
    """Detected when not given."""
    allow: list[Kind] = []
    review: list[Kind] = []
    """Notes that should hold a delivery for review."""
    risky_paths: list[str] | None = None
    linked_paths: list[str] = []
    """Ignored paths that runs use in place."""
    timeout: float = Field(default=900, gt=0)
    """Seconds for one run."""
    repeats: int = Field(default=2, ge=0)


class Counts(BaseModel, frozen=True, defer_build=True):
    passed: int
    failed: int
    skipped: int

    @classmethod
    def of(cls, states: Iterable[str]) -> Self:
        counts = Counter(states)
        return cls(passed=counts["passed"], failed=counts["failed"], skipped=counts["skipped"])


Conclusion = Literal["tested", "no-tests", "broken-environment", "read-only"]


class Report(BaseModel, frozen=True, defer_build=True):
    version: Literal[1] = 1
    outcome: Conclusion
    findings: list[Finding]
    changed_files: list[str]
    allow: list[Kind] = []
    review: list[Kind] = []
    test_command: str | None = None
    runners: list[str] = []
    base: Counts | None = None
    now: Counts | None = None
    output: str = ""
    """The end of what the delivery's run printed, if that run went wrong."""

    @field_validator("findings")
    @classmethod
    def _spell_findings(cls, findings: list[Finding]) -> list[Finding]:
        """A file's name need not be UTF-8, but JSON must be."""
        return [
            replace(finding, **{name: well_formed(text) for name, text in vars(finding).items() if type(text) is str})  # type: ignore[arg-type]
            for finding in findings
        ]

    @field_validator("changed_files", mode="before")
    @classmethod
    def _spell_paths(cls, paths: list[str]) -> list[str]:
        return [well_formed(path) for path in paths]

    @computed_field  # type: ignore[prop-decorator]
    @property
    def verdict(self) -> Verdict:
        return verdict(self.findings, self.allow, self.review)

    @property
    def blocking(self) -> list[Finding]:
        return [finding for finding in self.findings if self.weight(finding) != "pass"]

    def weight(self, finding: Finding) -> Verdict:
        return weight(finding.kind, self.allow, self.review)
