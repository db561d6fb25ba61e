import pytest

from foldwork.acceptance.findings import Kind
from foldwork.acceptance.reading import audit
from foldwork.acceptance.trees import changes_between


def edited(files, edits):
    """An edit is `(old, new)`, made wherever `old` occurs, or a dict of files: `+path` appends, `a>b` moves."""
    files = dict(files)
    for edit in edits:
        if isinstance(edit, tuple):
            assert any(edit[0] in text for text in files.values()), f"no file has {edit[0]!r}"
            files = {path: text.replace(*edit) for path, text in files.items()}
            continue
        for path, text in edit.items():
            if path.startswith("+"):
                files[path[1:]] += text
            elif ">" in path:
                files[path.partition(">")[2]] = files.pop(path.partition(">")[0])
            elif text is None:
                del files[path]
            else:
                files[path] = text
    return files


@pytest.fixture
def deliver(tmp_path):
    """The changes that a list of edits makes to a project. Edits before a `...` belong to the base."""

    def deliver(project, edits):
        split = edits.index(...) if ... in edits else -1
        base = edited(project, edits[: max(split, 0)])
        for folder, files in (("base", base), ("now", edited(base, edits[split + 1 :]))):
            for path, text in files.items():
                (tmp_path / folder / path).parent.mkdir(parents=True, exist_ok=True)
                (tmp_path / folder / path).write_bytes(text if isinstance(text, bytes) else text.encode())
        return changes_between(tmp_path / "base", tmp_path / "now")

    return deliver


@pytest.fixture
def findings(deliver):
    return lambda project, edits: [it for it in audit(deliver(project, edits)) if it.kind != Kind.RISKY_PATH]
