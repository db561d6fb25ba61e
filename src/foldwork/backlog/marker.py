"""The STOP marker, which a person can set and a worker cannot.

While the loop runs, `auto/STOP` is a link to a file that does not exist, in the home folder. So `touch` creates that
file from a terminal, and fails in the sandbox.
"""

import contextlib
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path

from foldwork.backlog.places import AUTO, Places
from foldwork.storage.files import write_atomically


@dataclass(frozen=True)
class Marker:
    places: Places

    @property
    def path(self) -> Path:
        return self.places.file(AUTO) / "STOP"

    @property
    def target(self) -> Path:
        return self.places.private / "STOP"

    @property
    def is_replaced(self) -> bool:
        """Whether a plain file stands in the link's place. Anyone could have put it there."""
        return self.path.is_file() and not self.path.is_symlink()

    def arm(self) -> None:
        with contextlib.suppress(OSError):  # Windows may allow no links
            if not (self.path.is_symlink() and self.path.readlink() == self.target):
                self.path.parent.mkdir(parents=True, exist_ok=True)
                self.path.unlink(missing_ok=True)
                self.path.symlink_to(self.target)

    def clear(self) -> None:
        self.target.unlink(missing_ok=True)
        if not self.path.is_dir():
            self.path.unlink(missing_ok=True)

    def leave(self, reason: str) -> None:
        """With no loop running, a plain file says that work was halted."""
        write_atomically(self.path, f"{datetime.now(UTC):%Y-%m-%dT%H:%M:%SZ} {reason}\n", durable=False)
        self.target.unlink(missing_ok=True)
