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
UNDER_EDIT_TICKS, SMALL_VIEW_TOKENS = 45, 2500
"""So do the views of a file edited in a turn's last steps, unless reading it again is cheaper than moving them."""
CLOSED_TASK_TICKS = 12
"""An edit in a task that the agent has called finished ends so much sooner."""
LOG_TICKS = 40
MAX_PER_FILE = 200


class Leases:
    def __init__(self) -> None:
        self._by_name: defaultdict[str, list[Excerpt]] = defaultdict(list)
        self._skills: dict[str, Excerpt] = {}

    def grant(self, step: Step, excerpts: list[Excerpt], changed: list[str]) -> None:
        """Lease a call's excerpts. A change to a file renews all of that file's, so it outlives what it outdates."""
        for path in changed:
            for earlier in self.of_file(path):
                earlier.changed_at = step.number
                ticks = UNDER_EDIT_TICKS if earlier.tokens <= SMALL_VIEW_TOKENS else 0
                earlier.until = max(earlier.until, step.tick + max(LEASES[earlier.kind], ticks))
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
