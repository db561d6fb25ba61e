"""Following a worker's calls, so that its changes can be told from the user's."""

import contextlib
import itertools
import shutil
import time
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path

from foldwork.acceptance.trees import content
from foldwork.backlog.reach import reach_of
from foldwork.backlog.records import Claim
from foldwork.backlog.site import Site
from foldwork.errors import Refusal
from foldwork.storage.files import inside, write_atomically

SCAN_SECONDS = 2
"""The call waits meanwhile."""


@dataclass
class Shift:
    site: Site
    claim: Claim
    has_jobs: bool = False
    """Something of the worker's runs in the background, and can write at any time."""

    def before_call(self, command: str, edited: Sequence[Path]) -> None:
        reach, workspace = reach_of(command), self.site.workspace(self.claim.mode)
        named = (file.relative_to(workspace.root).as_posix() for file in edited if file.is_relative_to(workspace.root))
        with contextlib.suppress(OSError):  # a folder has vanished, or cannot be read
            self._keep_users_edits(itertools.chain(named, workspace.files() if reach.names else ()))
        self.site.trace(self.claim).work(command, edited, reach.names, reach.is_script)

    def before_step(self, *, has_jobs: bool) -> None:
        self.has_jobs, trace = has_jobs, self.site.trace(self.claim)
        trace.linger() if has_jobs else trace.rest()
        self.site.pool.read()  # deals with an edit of the board while its time still tells who made it

    def _keep_users_edits(self, paths: Iterable[str]) -> None:
        """What the user has saved since the claim joins its snapshot, before a call can overwrite it."""
        places, trace = self.site.pool.places, self.site.trace(self.claim)
        deadline = time.monotonic() + SCAN_SECONDS
        for path in itertools.takewhile(lambda _: time.monotonic() < deadline, paths):
            with contextlib.suppress(Refusal, OSError):  # it is gone, or the base has a folder or link in its way
                file = places.root / path
                is_new = trace.is_new_edit(places.root, path) and not places.is_own(path)
                if is_new and file.is_file() and not file.is_symlink() and (text := content(file)) is not None:
                    copy = inside(places.snapshot(self.claim), Path(path).parent) / file.name
                    write_atomically(copy, text, private=True)
                    shutil.copymode(file, copy)
                    trace.note_users(path)
