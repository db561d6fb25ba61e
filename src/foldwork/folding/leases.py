"""How long the agent is likely to need each excerpt. Time is counted in ticks: one a step, and many a turn."""

import math
import posixpath
from collections import defaultdict

from foldwork.folding.actions import same_file
from foldwork.folding.steps import Excerpt, Step

TURN_TICKS = 40
"""A new request ends most of the work before it."""
LEASES = {"view": 30, "edit": 60, "recall": 30, "instruction": math.inf}
"""An edit outlasts one new request, since a follow-up often touches the same lines."""
LOG_TICKS = 40
MAX_PER_FILE = 200
SMALL_VIEW_TOKENS = 2500


def change_at_close(excerpt: Excerpt) -> int:
    """Ticks added when its task folds, which cannot wait to see what the agent does next.

    Older edits are finished with. The files edited last stay in view, unless reading them again is the cheaper way.
    """
    if excerpt.kind == "edit":
        return -12
    return 15 if excerpt.changed_at and excerpt.tokens <= SMALL_VIEW_TOKENS else 0


class Leases:
    def __init__(self) -> None:
        self._by_name: defaultdict[str, list[Excerpt]] = defaultdict(list)
        self._skills: dict[str, Excerpt] = {}

    def grant(self, step: Step, excerpts: list[Excerpt], changed: list[str]) -> None:
        """Lease a call's excerpts. A change to a file renews all of that file's, so it outlives what it outdates."""
        for path in changed:
            for earlier in self.of_file(path):
                earlier.changed_at = step.number
                earlier.until = max(earlier.until, step.tick + LEASES[earlier.kind])
        for excerpt in excerpts:
            excerpt.until = step.tick + LEASES[excerpt.kind]
            if excerpt.kind == "instruction" and excerpt.label.startswith("skill "):
                if earlier_load := self._skills.get(excerpt.label):
                    earlier_load.until = step.tick
                self._skills[excerpt.label] = excerpt
            for path in excerpt.paths:
                known = self._by_name[posixpath.basename(path)]
                known[:] = [*known[-MAX_PER_FILE:], excerpt]

    def share(self, view: Excerpt, tokens: int) -> None:
        """`view` was sent in `tokens`, by pointing at earlier views of its file: they now live as long as it does."""
        view.tokens = tokens
        for path in view.paths:
            for earlier in self.of_file(path):
                earlier.until = max(earlier.until, view.until)

    def of_file(self, path: str) -> list[Excerpt]:
        known = self._by_name.get(posixpath.basename(path), ())
        return [excerpt for excerpt in known if any(same_file(path, other) for other in excerpt.paths)]
