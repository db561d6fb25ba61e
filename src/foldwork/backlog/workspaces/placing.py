"""A script, run in the sandbox from the project's root: moves the files beside it into place and deletes others."""

import contextlib
import json
import shutil
from pathlib import Path


def place(staged: Path, root: Path) -> None:
    plan: dict[str, bool] = json.loads((staged / "plan.json").read_text())
    for path in sorted(plan, key=plan.__getitem__):  # deletions first: a file may become a folder
        target = root / path
        if not target.parent.resolve().is_relative_to(root):
            raise SystemExit(f"{path} leads outside the project")
        if plan[path]:
            target.parent.mkdir(parents=True, exist_ok=True)
            if target.is_symlink():
                target.unlink()
            elif target.is_dir():
                target.rmdir()
            shutil.move(staged / "files" / path, target)
        elif target.is_symlink() or target.is_file():
            target.unlink()
            with contextlib.suppress(OSError):  # up to the first folder that is not empty
                for folder in Path(path).parents[:-1]:
                    (root / folder).rmdir()


if __name__ == "__main__":
    place(Path(__file__).parent, Path.cwd().resolve())
