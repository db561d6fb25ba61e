"""An item that dsh-task-suite left in progress goes on from that tool's base, so that all its work is judged."""

import re

from pydantic import BaseModel, Field, ValidationError

from foldwork.backlog.places import AUTO
from foldwork.backlog.planning import Plan
from foldwork.backlog.records import Claim
from foldwork.backlog.state import State
from foldwork.backlog.workspaces.base import Workspace

CURRENT = f"{AUTO}/current.json"
_GIT_STATUS = re.compile(r"^[ A-Z?]{1,2} ")


class Unfinished(BaseModel, defer_build=True):
    task: str
    nonce: str = Field(pattern=r"^\w+$")
    start_sha: str = Field(pattern=r"^(?:[0-9a-f]{7,64}|file:\w+)$")
    dirty: list[str] = []

    def hand_over(self, workspace: Workspace, claim: Claim) -> None:
        revision = "" if self.start_sha.startswith("file:") else self.start_sha
        snapshot = workspace.places.file(f"{AUTO}/snapshots/{self.task}-{self.nonce}/files")
        workspace.backdate(claim, revision, snapshot, [_GIT_STATUS.sub("", line) for line in self.dirty])
        claim.feedback = "Work on this item was begun earlier. What was done so far is in the tree."


def unfinished(state: State) -> Unfinished | None:
    if not (file := state.places.file(CURRENT)).is_file():
        return None
    try:
        found = Unfinished.model_validate_json(file.read_bytes())
    except ValidationError:  # its row is then shown as one that nobody has claimed
        return None
    item = state.board.items.get(found.task)
    plan = Plan(state)
    return found if item and plan.is_unclaimed(item) and not plan.obstacle(item) else None


def retire(state: State, claim: Claim) -> None:
    """Rename the record, as its own tool does with a finished one."""
    file = state.places.file(CURRENT)
    state.writes[file.with_name(f"current-{int(claim.started * 1000)}.json.done")] = file.read_text("utf-8")
    state.writes[file] = None
