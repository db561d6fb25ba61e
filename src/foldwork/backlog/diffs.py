"""A delivery's changes as text, for the requester to read."""

import difflib

from foldwork.acceptance.trees import Changes, content
from foldwork.text import well_formed

MAX_DIFF = 200_000


def diff_of(changes: Changes) -> str:
    text = ""
    for change in changes.files:
        old, new = changes.before(change.old_path or ""), changes.after(change.new_path or "")
        sides = [content(file) if file else b"" for file in (old, new)]
        names = (f"a/{change.old_path}" if old else "/dev/null", f"b/{change.new_path}" if new else "/dev/null")
        if any(side is None or b"\0" in side or len(side) > 2 * MAX_DIFF for side in sides):
            lines = [f"Binary or large files {names[0]} and {names[1]} differ"]
        else:
            before, after = ((side or b"").decode(errors="replace").splitlines() for side in sides)
            lines = [f"--- {names[0]}", f"+++ {names[1]}", *list(difflib.unified_diff(before, after, lineterm=""))[2:]]
        text += well_formed("\n".join(lines)) + "\n"
        if len(text) > MAX_DIFF:
            return f"{text[:MAX_DIFF]}\n… cut at {MAX_DIFF:,} characters\n"
    return text
