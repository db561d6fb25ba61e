"""Which test files to compare: those that changed, and some that use a helper, fixture or table that changed."""

import posixpath
import re
from collections import Counter
from collections.abc import Iterator
from pathlib import PurePosixPath

from foldwork.acceptance.reading.delivery import Delivery
from foldwork.acceptance.reading.languages import language_of, same_language
from foldwork.acceptance.reading.paths import is_shared_setup
from foldwork.acceptance.reading.terms import definitions, words_in
from foldwork.acceptance.trees import Change

USERS_PER_NAME = 3
MAX_USERS = 20


def affected_files(delivery: Delivery) -> list[Change]:
    changed = [
        change
        for change in delivery.files
        if delivery.base.has_tests(change.old_path or "") or delivery.head.has_tests(change.new_path or "")
    ]
    seen = {change.new_path for change in changed}
    users = dict.fromkeys(
        path
        for change in changed
        if delivery.base.is_test_code(change.path)
        for path in _users(delivery, change)
        if path not in seen
    )
    return [*changed, *(Change(path, path) for path in list(users)[:MAX_USERS])]


def _users(delivery: Delivery, change: Change) -> Iterator[str]:
    path, language = change.old_path or change.path, language_of(change.path)
    if language is None or not (titles := _changed_names(delivery, change)):
        return
    folder, stem = posixpath.dirname(path), PurePosixPath(path).stem
    automatic, is_test = is_shared_setup(path), re.search(r"(?i)^test_|[._](test|spec)$|(?<!conf)tests?$", stem)
    wanted = re.compile(rf"\b({'|'.join(map(re.escape, titles))})\b")
    found = Counter[str]()
    for other in delivery.head.test_files:
        beside = posixpath.dirname(other) == folder
        if (
            not same_language(other, path)
            or other == path
            or (is_test and not beside)
            or (stem == "conftest" and not other.startswith(folder))
        ):
            continue
        text = delivery.head.text(other)
        module = posixpath.basename(folder) if stem in ("index", "mod", "__init__") or language.name == "go" else stem
        if automatic or module in text or (beside and language.name == "go"):
            used = set(wanted.findall(text)) or ({""} if automatic else set())
            if any(found[title] < USERS_PER_NAME for title in used):
                found.update(used)
                yield other


def _changed_names(delivery: Delivery, change: Change) -> set[str]:
    """What other files may depend on. Setup that applies by itself reaches whatever it names."""
    old, new = delivery.base.parsed(change.old_path or "").body, delivery.head.parsed(change.new_path or "").body
    now = dict(definitions(new))
    titles = {title for title, term in definitions(old) if now.get(title) != term and not re.match("(?i)test", title)}
    titles |= {title for title, term in now.items() if titles & words_in(term) and not re.match("(?i)test", title)}
    if titles & {"exports", "default"}:  # each user gives it a name of its own
        titles.add(PurePosixPath(change.path).stem)
    if is_shared_setup(change.path):
        added = (statement for statement in set(new.args) - set(old.args) if statement.op not in ("import", "func"))
        titles |= {word for it in added if it.op != "marked" or "autouse" in words_in(it) for word in words_in(it)}
    return titles - {"", "pytest", "self"}
