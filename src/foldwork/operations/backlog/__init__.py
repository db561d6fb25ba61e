"""The backlog's operations. Whatever needs acceptance or git is imported when it runs, so that listing stays quick."""

from foldwork.operations.backlog.adding import add, add_items, block, inbox, init, merge
from foldwork.operations.backlog.checking import audit, verify
from foldwork.operations.backlog.deciding import answer, cancel, confirm, reject, restore
from foldwork.operations.backlog.dispatch import VERBS, tool
from foldwork.operations.backlog.reading import columns, list_items, show, status
from foldwork.operations.backlog.steering import loop
from foldwork.operations.backlog.working import accept, pick

__all__ = [
    "VERBS", "accept", "add", "add_items", "answer", "audit", "block", "cancel", "columns", "confirm", "inbox", "init",
    "list_items", "loop", "merge", "pick", "reject", "restore", "show", "status", "tool", "verify",
]  # fmt: skip
