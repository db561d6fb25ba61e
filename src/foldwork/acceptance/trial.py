"""Which runs a delivery gets: the base, itself, repeats and the replay."""

from collections.abc import Callable, Collection, Iterable, Iterator
from dataclasses import dataclass, field
from pathlib import Path

from foldwork.acceptance.failures import about, gist, old_failures
from foldwork.acceptance.findings import FAILING, NOTES, Finding, Kind
from foldwork.acceptance.judging import Judge, cannot_start
from foldwork.acceptance.replay import Replay
from foldwork.acceptance.running import cache
from foldwork.acceptance.running.bench import Bench
from foldwork.acceptance.running.copies import Tree, clear
from foldwork.acceptance.running.outcomes import Run
from foldwork.acceptance.trees import Changes, is_present

WORTH_A_REPEAT = FAILING - {Kind.TIMED_OUT}
FINAL = FAILING | {Kind.BROKEN_ENVIRONMENT, Kind.NO_TESTS}


def base_tree(changes: Changes) -> Tree:
    return _tree(changes.paths | changes.base_files.keys(), changes.before)


def working_tree(changes: Changes) -> Tree:
    return _tree(changes.paths, changes.after)


def _tree(paths: Collection[str], locate: Callable[[str], Path | None]) -> Tree:
    return {path: file for path in paths if (file := locate(path)) and is_present(file)}


@dataclass
class Trial:
    changes: Changes
    bench: Bench
    results: cache.RunCache
    repeats: int
    drafts: Path
    """A folder for files that neither tree has."""
    kept: Collection[str]
    """Test files whose changes are allowed, and so are not put back for the replay."""
    base: Run = field(init=False)
    now: Run = field(init=False)

    def findings(self) -> list[Finding]:
        judge = Judge(self.changes, self.bench.command, self.bench.folder, self.bench.timeout)
        before, after = base_tree(self.changes), working_tree(self.changes)
        base_entry, entry = self.results.entry(before), self.results.entry(after)
        cached = cache.load(base_entry)
        self.base = cached or self.bench.run(before, "Running the tests at the base", is_base=True)
        first = self.bench.run(after, "Running the tests on the delivery")
        self.now, found = self._settle(
            first, after, self.repeats, lambda run: judge.findings(self.base, run), WORTH_A_REPEAT
        )
        # The machine may have changed since a cached run, and a failure at the base may have been chance.
        if (cached and _any_of(found, set(Kind) - NOTES)) or self._excuses_another_message():
            again = self.bench.run(before, "Running the tests at the base again", is_base=True)
            self.base = again if cached else self.base.best_with(again)
            found = judge.findings(self.base, self.now)
        cache.store(base_entry, self.base)
        cache.store(entry, self.now)
        if not _any_of(found, FINAL):
            clear(self.drafts)
            replay = Replay(self.changes, self.bench.command)
            found += self._replayed(replay, after) or self._hollow_command(replay, after)
        return [*found, *self._flaky(first)]

    def _settle(
        self, run: Run, tree: Tree, repeats: int, judge: Callable[[Run], Iterable[Finding]], doubted: Collection[Kind]
    ) -> tuple[Run, list[Finding]]:
        """Repeat the whole command, since a failure may depend on the tests before it."""
        found = list(judge(run))
        for number in range(1, repeats + 1):
            if _any_of(found, doubted):
                run = run.best_with(self.bench.run(tree, f"Repeating a failure ({number} of {repeats})"))
                found = list(judge(run))
        return run, found

    def _excuses_another_message(self) -> bool:
        tests = self.now.tests
        old = old_failures(self.base, self.now, self.changes).items()
        return any(not {*map(gist, tests[key].failures)} <= {*map(gist, test.failures)} for key, test in old)

    def _replayed(self, replay: Replay, working: Tree) -> list[Finding]:
        base, now = self.base, self.now
        is_source_changed = not all(map(replay.is_test_side, self.changes.base_files))
        is_mended = len(base.failed) > len(now.failed) or (base.status and not now.status)
        has_tests = base.ran_tests or not (base.outcomes or now.outcomes or now.status or cannot_start(base))
        if not (has_tests and (is_source_changed or is_mended)):
            return []
        if (tree := replay.tree(working, self.kept, self.drafts)) == working:
            return []
        first = self.bench.run(tree, "Running the base's tests on the new source")
        repeats = min(self.repeats, 1)  # a failure here only calls for review
        return self._settle(first, tree, repeats, lambda run: replay.findings(base, now, run), {Kind.BASE_TEST_FAILS})[
            1
        ]

    def _hollow_command(self, replay: Replay, working: Tree) -> list[Finding]:
        """A command that is judged by its status must be seen to fail, if only on source that is blank."""
        if self.now.outcomes or self.now.status or self.base.status:
            return []
        clear(self.drafts)
        self.drafts.mkdir()
        (blank := self.drafts / "blank").touch()
        tree = {path: file if replay.is_test_side(path) else blank for path, file in working.items()}
        if self.bench.run(tree, "Checking that the command can fail").status:
            return []
        return [Finding(Kind.NO_TESTS, "The command passes even when every source file is blank, so it tests nothing.")]

    def _flaky(self, first: Run) -> Iterator[Finding]:
        tests = self.now.tests
        for test in first.failed:
            if test.key not in tests or tests[test.key].state == "passed":
                yield about(test, Kind.FLAKY, "It failed, then passed on a repeat:")
        if first.status and not first.failed and not self.now.status:
            yield Finding(Kind.FLAKY, "The command failed, then passed on a repeat.")


def _any_of(findings: Iterable[Finding], kinds: Collection[Kind]) -> bool:
    return any(finding.kind in kinds for finding in findings)
