"""Both sides of a delivery, and what it did to the source's definitions."""

import re
from difflib import SequenceMatcher
from functools import cached_property

from foldwork.acceptance.reading.paths import is_source
from foldwork.acceptance.reading.side import Side
from foldwork.acceptance.reading.terms import (
    NOTHING,
    Term,
    definitions,
    names,
    sequence,
    string,
    walk,
    words_in,
)
from foldwork.acceptance.trees import Change, Changes

Definitions = dict[str, list[Term]]
"""By bare name, which methods of several classes may share."""

MAX_RENAME_PAIRS = 400
_DECLARES_MEMBER = ("enum_variant", "enum_constant", "enum_assignment", "field_declaration", "method_elem")


class Delivery:
    def __init__(self, changes: Changes) -> None:
        self.files = changes.files
        self.new_path = changes.renames
        added = {path for path, file in changes.base_files.items() if file is None}
        self.base = Side(changes.before, frozenset((changes.paths | changes.base_files.keys()) - added))
        self.head = Side(changes.after, changes.paths)

    @cached_property
    def source_files(self) -> list[Change]:
        files = (change for change in self.files if is_source(change.path))
        return [change for change in files if not self.base.is_test_code(change.old_path or "")]

    @cached_property
    def moved_names(self) -> set[Term]:
        """The strings that change in code that names a file which moved."""
        found = set()
        for old, new in self.new_path.items():
            ours, theirs = old.split("/"), new.split("/")
            found |= set(ours) ^ set(theirs) | {"/".join(it[at:]) for it in (ours, theirs) for at in range(len(it) - 1)}
        return {string(lead + text) for text in found for lead in ("", "./", "../")} | {string("..")}

    @cached_property
    def old_definitions(self) -> Definitions:
        return _definitions_in(self.base, [change.old_path for change in self.source_files])

    @cached_property
    def new_definitions(self) -> Definitions:
        return _definitions_in(self.head, [change.new_path for change in self.source_files])

    def new_line(self, change: Change, word: str = "") -> int | None:
        """The number of the first new line that has the word, or else of the first new line."""
        known, lines = set(self.base.text(change.old_path or "").splitlines()), self.head.text(change.path).splitlines()
        added = [(word.lower() not in line.lower(), at) for at, line in enumerate(lines, 1) if line not in known]
        return min(added)[1] if added else None

    def extends(self, child: str, parent: str) -> bool:
        return any(it.op == "class" and parent in names(it.args[0]) for it in self.new_definitions.get(child, ()))

    def became_property(self, title: str) -> bool:
        """What was a function is now read without a call."""
        getter = re.compile(rf"(property\s+def|\bget) {re.escape(title)}\b")
        is_field = title in self.old_definitions and all(it.op != "func" for it in self.new_definitions.get(title, ()))
        return is_field or any(getter.search(self.head.text(change.path)) for change in self.source_files)

    @cached_property
    def changed_symbols(self) -> set[str]:
        """Definitions that changed or went, and those in the changed files that use them."""
        old, new = self.old_definitions, self.new_definitions
        changed = {title for title, terms in old.items() if set(terms) != set(new.get(title, ()))}
        uses = {title: words_in(sequence(terms)) for title, terms in new.items() if title in old}
        while users := {title for title, used in uses.items() if title not in changed and used & changed}:
            changed |= users
        return changed

    @cached_property
    def reshaped_symbols(self) -> set[str]:
        """Definitions that went, moved or take other parameters, so that their callers had to change."""
        old, new = self.old_definitions, self.new_definitions
        changed = {title for title, terms in old.items() if _outline(terms) != _outline(new.get(title, []))}
        for change in self.source_files:
            here = _definitions_in(self.head, [change.old_path])
            changed |= _definitions_in(self.base, [change.old_path]).keys() - here.keys()
        return changed

    @cached_property
    def renamed_symbols(self) -> dict[str, str]:
        """Old and new names."""
        renamed = self._renamed_definitions()
        old, new = self.old_definitions, self.new_definitions
        for title, (term, *_) in old.items():
            successor = new.get(renamed.get(title, title), [term])[0]
            before, after = (_members(term), _members(successor)) if successor != term else ([], [])
            for gone, come in zip(before, after, strict=False) if len(before) == len(after) else ():
                if gone not in after and come not in before and not self._still_names(gone):
                    renamed.setdefault(gone, come)
        return renamed

    def _still_names(self, word: str) -> bool:
        """Whether the changed source has the word as a member. A variable or a parameter may well keep it."""
        terms = (term for terms in self.new_definitions.values() for term in terms if word in words_in(term))
        return any(
            word in _members(term) or any(it.op == "attr" and it.text == word for it in walk(term)) for term in terms
        )

    def _renamed_definitions(self) -> dict[str, str]:
        """The old name may stay behind as an alias."""
        old, new = self.old_definitions, self.new_definitions
        arrived = [title for title in new if title not in old]
        left = [
            it for it in old if it not in new or (new[it] != old[it] and words_in(sequence(new[it])) & set(arrived))
        ]
        if len(left) * len(arrived) > MAX_RENAME_PAIRS:
            outlines = {tuple(_tokens(new[title], title)): title for title in arrived}
            return {it: found for it in left if (found := outlines.get(tuple(_tokens(old[it], it))))}
        scored = [(_likeness(old[a], a, new[b], b), a, b) for a in left for b in arrived]
        renamed: dict[str, str] = {}
        for likeness, before, after in sorted(scored, reverse=True):
            needed = 1.0 if before in new else 0.7
            if likeness >= needed and before not in renamed and after not in renamed.values():
                renamed[before] = after
        return renamed


def _definitions_in(side: Side, paths: list[str | None]) -> Definitions:
    found: Definitions = {}
    for path in filter(None, paths):
        for title, term in definitions(side.source(path)):
            found.setdefault(title, []).append(term)
    return found


def _members(kind: Term) -> list[str]:
    """The fields and variants that a type declares, in order."""
    found = []
    for part in walk(kind) if kind.op in ("type", "class") else ():
        titles = [it.text for it in part.args if it.op == "name"]
        if part.op == "assign" and part.args[0].op == "attr" and part.args[0].args[0].text in ("self", "this"):
            found.append(part.args[0].text)
        elif part.op == "enum_body":
            found += titles
        elif part.op in _DECLARES_MEMBER:
            found += titles[:1]
    return list(dict.fromkeys(found))


def _outline(terms: list[Term]) -> set[Term]:
    """What a caller depends on: a function's parameters, a type's fields, a class's constructor."""

    def outline(term: Term) -> Term:
        if term.op == "class":
            starts = [it for title, it in definitions(term.args[1]) if title in ("__init__", "constructor")]
            return Term("class", "", map(outline, starts))
        return term.args[0] if term.op in ("func", "type") else NOTHING

    return set(map(outline, terms))


def _tokens(terms: list[Term], title: str) -> list[str]:
    return [part.op if part.text.lstrip(".") == title else part.text or part.op for part in walk(*terms)]


def _likeness(old: list[Term], old_name: str, new: list[Term], new_name: str) -> float:
    if old[0].op != new[0].op:
        return 0
    return SequenceMatcher(None, _tokens(old, old_name)[:500], _tokens(new, new_name)[:500], autojunk=False).ratio()
