"""A throw-away copy of a project, which holds one of its trees at a time."""

import os
from functools import cached_property
from pathlib import Path, PurePosixPath

from foldwork.acceptance.running.extras import Extras
from foldwork.acceptance.running.mirror import Mirror, Plan
from foldwork.acceptance.trees import Tree
from foldwork.errors import Refusal

BUILT_FROM_SOURCE = {"build", "dist", "out"}


class Copy:
    def __init__(self, extras: Extras, folder: Path) -> None:
        """`folder` stands for the folder that holds the project."""
        self.extras, self.mirror = extras, Mirror(folder)
        self.root = folder / extras.name

    def lay_out(self, tree: Tree, *, is_base: bool) -> Plan:
        """Nothing that an earlier run did to the copy is left."""
        name, plan = self.extras.name, Plan(folders={self.extras.name})
        for path, file in tree.items():
            plan.add_folder(f"{name}/{path}".rpartition("/")[0])
            if file.is_symlink():
                plan.links[f"{name}/{path}"] = str((self.extras.root / path).parent / file.readlink())
            else:
                plan.files[f"{name}/{path}"] = str(file)
        own = {*plan.files, *plan.links}
        for path, extra in self.extras.brought.items():
            place = PurePosixPath(path)
            is_stale = is_base and place.name in BUILT_FROM_SOURCE and "/" in path
            if not is_stale and own.isdisjoint(map(str, place.parents)):
                plan.add_folder(path.rpartition("/")[0])
                plan.update(extra.plan)
        plan.links = {path: self._redirected(path, destination) for path, destination in plan.links.items()}
        try:
            self.mirror.match(plan, fresh=own)  # newer than any build, and no source newer than another
        except OSError as error:
            raise Refusal(f"The project cannot be copied to {self.root}: {error}") from error
        return plan

    def _redirected(self, path: str, destination: str) -> str:
        """A link to something that was copied leads to the copy. Any other leads where it did."""
        place = Path(os.path.normpath(destination))
        original = next((folder for folder in (place, *place.parents) if folder in self._stand_ins), None)
        if original is None or str(place) in self.extras.in_place:
            return destination
        return os.path.relpath(f"/{self._stand_ins[original]}/{place.relative_to(original)}", f"/{path}/..")

    @cached_property
    def _stand_ins(self) -> dict[Path, str]:
        copied = {extra.source: path for path, extra in self.extras.brought.items() if path not in extra.plan.links}
        return copied | {self.extras.root: self.extras.name}
