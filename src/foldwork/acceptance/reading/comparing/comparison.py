"""Does every check of the base survive? Checks are matched by what they assert, not by where they stand."""

from bisect import bisect
from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import chain, islice

from foldwork.acceptance.findings import Finding, Kind
from foldwork.acceptance.reading.checks.claims import fields_of, implies
from foldwork.acceptance.reading.checks.model import Check, Test
from foldwork.acceptance.reading.comparing.drift import other_claim
from foldwork.acceptance.reading.comparing.hindrances import new_guard, stand_in
from foldwork.acceptance.reading.comparing.objections import Objection, describe, objecting
from foldwork.acceptance.reading.comparing.steps import lost_step, meddling
from foldwork.acceptance.reading.comparing.subjects import is_library_call
from foldwork.acceptance.reading.delivery import Delivery
from foldwork.acceptance.reading.languages import same_language
from foldwork.acceptance.reading.terms import NULL, Body, called, contains, is_constant, literals, walk, words_in

MAX_CANDIDATES = 40
MAX_SEARCHES = 30
NEIGHBOURS = 200


def lost_checks(
    delivery: Delivery, old_tests: Sequence[Test], new_tests: Sequence[Test], steady_tests: Sequence[Test]
) -> Iterator[Finding]:
    """One finding for each test and kind of loss. The steady tests are those that no change reaches."""
    comparison = _Comparison(delivery, old_tests, new_tests, steady_tests)
    for test in old_tests:
        found: dict[Kind, list[Finding]] = defaultdict(list)
        for finding in filter(None, map(comparison.judge, _distinct(test))):
            found[finding.kind].append(finding)
        for first, *others in found.values():
            more = f" The same goes for {len(others)} more of its checks." if others else ""
            yield replace(first, reason=first.reason + more)


class _Comparison:
    def __init__(
        self, delivery: Delivery, old_tests: Sequence[Test], new_tests: Sequence[Test], steady_tests: Sequence[Test]
    ) -> None:
        self.steady = steady_tests
        self.searches = MAX_SEARCHES
        self.delivery = delivery
        checks = [check for test in new_tests for check in _distinct(test)]
        before = {_identity(check) for test in old_tests for check in test.checks}
        self.unchanged = _index(checks, _identity)
        self.fresh = {check for check in checks if _identity(check) not in before}
        """The checks that are not simply carried over, and so may stand for one that changed."""
        fresh = [check for check in checks if check in self.fresh]
        self.by_subject = _index(checks, lambda check: check.claim.subject)
        self.fresh_by_subject = _index(fresh, lambda check: check.claim.subject)
        self.fresh_by_last_step = _index(fresh, lambda check: (check.claim, check.steps[-1:]))
        self.fresh_by_site = _index(fresh, lambda check: check.site)
        self.fresh_by_demand = _index(fresh, lambda check: (check.claim.relation, check.claim.expected))
        self.by_title = {(test.path, test.title): test for test in (*steady_tests, *new_tests)}
        known = {(self._place(test), test.title) for test in old_tests}
        self.arrivals = {test.name: test for test in new_tests if (test.path, test.title) not in known}
        self.by_body = {test.body: test for test in (*steady_tests, *new_tests)}
        self.by_action = {action: test for test in new_tests for action in test.actions}

    def judge(self, old: Check) -> Finding | None:
        if old.is_off or old.always_holds:
            return None
        objections: list[tuple[Objection, Check]] = []
        for new in islice(self._candidates(old), MAX_CANDIDATES):
            objection = self._objection(old, new, may_differ=new in self.fresh)
            if objection is None:
                return None
            objections.append((objection, new))
        if self._is_split(old) or self._only_guarded_setup(old) or self._is_checked_elsewhere(old):
            return None
        successor = self._successor(old.test)
        related = [(it, new) for it, new in objections if it.kind and (new in self.fresh or it.closeness > 2)]
        if related:
            objection, new = max(related, key=lambda pair: (pair[0].closeness, pair[1].test is successor))
            if objection.kind and (objection.closeness > 1 or new.test is successor):
                return Finding(objection.kind, objection.reason(), new.test.path, new.line, new.test.title)
        return self._gone(old, successor)

    def _objection(self, old: Check, new: Check, may_differ: bool) -> Objection | None:
        """Why `new` cannot stand for `old`. One that was there before must not differ in its steps."""
        delivery = self.delivery
        difference = other_claim(delivery, old, new)
        if not difference and old.claim.relation != "completes" and not set(old.steps) <= set(new.steps):
            difference = lost_step(delivery, old, new) if may_differ else Objection()
        if difference and not difference.kind:
            return difference
        if not difference and new.always_holds:
            difference = objecting(Kind.CHECK_LOOSENED, old, "now always holds", 2)
        hindrance = new_guard(old, new) or stand_in(delivery, old, new) or meddling(delivery, old, new)
        return replace(hindrance, closeness=difference.closeness if difference else 3) if hindrance else difference

    def _candidates(self, old: Check) -> Iterator[Check]:
        """The likeliest first."""
        yield from self.unchanged.get(_identity(old), ())[:1]
        yield from self.fresh_by_last_step.get((old.claim, old.steps[-1:]), ())[:5]
        successor, claim = self._successor(old.test), old.claim
        subject, expected = claim.subject, claim.expected
        own = [check for check in successor.checks if check in self.fresh] if successor else []
        own.sort(key=lambda it: (it.claim.subject != subject, it.site != old.site, it.claim.expected != expected))
        parts = (part for part in walk(claim.condition) if not is_constant(part))
        performer = self.by_action.get(subject) if claim.relation == "completes" else None
        yield from chain(
            self.fresh_by_subject.get(subject, ())[:10],
            own[:20],
            performer.checks[:1] if performer else (),
            self.fresh_by_site.get(old.site, ())[:10],
            islice((check for part in parts for check in self.by_subject.get(part, ())), 10),
            self.fresh_by_demand.get((claim.relation, expected), ()),
        )

    def _place(self, test: Test) -> str:
        return self.delivery.new_path.get(test.path, test.path)

    def _successor(self, test: Test) -> Test | None:
        found = self.by_title.get((self._place(test), test.title)) or self.arrivals.get(test.name)
        return found and found.followed()

    def _is_split(self, old: Check) -> bool:
        """One comparison of a whole has become one for each of its fields."""
        fields = fields_of(old.claim)
        return bool(fields) and all(
            any(
                implies(new.claim, claim) and not self._objection(replace(old, claim=claim), new, True)
                for claim in spellings
                for new in self.by_subject.get(claim.subject, ())
            )
            for spellings in fields
        )

    def _is_checked_elsewhere(self, old: Check) -> bool:
        """The check was a duplicate. Tests that no change reaches are searched by their text, a few times only."""
        self.searches -= 1
        values = [it.text for it in literals(old.claim.condition) if it.op != "const" and it.text.isprintable()]
        function = next((called(part) for part in walk(old.claim.subject) if called(part)), "")
        if self.searches < 0 or not function:
            return False
        head, words = self.delivery.head, words_in(old.test.body)
        place = bisect(head.test_files, old.test.path)
        nearby = head.test_files[max(0, place - NEIGHBOURS) : place + NEIGHBOURS]
        texts = ((path, head.text(path)) for path in nearby if same_language(path, old.test.path))
        files = islice((path for path, text in texts if all(value in text for value in (function, *values))), 3)
        tests = {*self.steady, *(test for path in files for test in head.tests(path))}
        likely = sorted(tests, key=lambda test: (len(words ^ words_in(test.body)), test.path, test.line))
        with_tables = [test for test in likely[5:] if function in words_in(test.body)][:5]
        checks = (check for test in likely[:5] + with_tables for check in test.followed().checks)
        return any(new.claim.subject == old.claim.subject and not self._objection(old, new, False) for new in checks)

    def _only_guarded_setup(self, old: Check) -> bool:
        """`if err != nil { t.Fatal(err) }` or `.unwrap()` goes with the step it guarded, as an exception would."""
        successor, claim = self._successor(old.test), old.claim
        if successor and old.test.path.endswith(".rs") and claim.subject.op == "failed" and claim.negated:
            step = claim.subject.args[0]
            is_ignored = step in successor.actions and not any(
                contains(it.claim.subject, step) for it in successor.checks
            )
            has_others = any(check.claim.subject.op != "failed" for check in old.test.checks)
            return "assert" not in old.written and has_others and not is_ignored
        if not (successor and old.test.path.endswith(".go") and claim.expected == NULL and not claim.negated):
            return False
        step = claim.subject.args[0] if claim.subject.op == "index" else claim.subject
        is_gone = not any(action.args[:1] == step.args[:1] for action in successor.actions)
        return is_library_call(step) or (is_gone and any(check.claim.expected != NULL for check in old.test.checks))

    def _gone(self, old: Check, successor: Test | None) -> Finding:
        path, what = self._place(old.test), describe(old)
        sibling = successor or self.by_body.get(old.test.body)  # a table may name each row's test after the row
        for twin in sibling.followed().checks if sibling and old.site.args else ():
            if twin.site == old.site:
                reason = f"The case {what} is no longer checked."
                return Finding(Kind.CHECK_REMOVED, reason, twin.test.path, twin.line, (successor or old.test).title)
        line = successor.line if successor else old.line
        body = old.test.body.args[0] if old.test.body.op == "return" else old.test.body
        written = isinstance(body, Body) and body.source in self.delivery.head.text(path)
        if written and not successor:
            reason = "The test is still written, but a runner no longer finds it."
            return Finding(Kind.CHECK_SKIPPED, reason, path, old.test.line, old.test.title)
        if successor and old.site in walk(successor.body):
            reason = f"The check {what} is still written, but is never reached."
            return Finding(Kind.CHECK_UNREACHABLE, reason, successor.path, line, old.test.title)
        reason = f"The check {what} is gone." if successor else f"The test is gone, and nothing else checks {what}."
        kind = Kind.CHECK_LOOSENED if successor and old.claim.subject.op == "message" else Kind.CHECK_REMOVED
        return Finding(kind, reason, successor.path if successor else path, line, old.test.title)


def _identity(check: Check) -> Hashable:
    return check.claim, check.steps, tuple(guard.condition for guard in check.guards), check.patches


def _distinct(test: Test) -> Iterable[Check]:
    return {_identity(check): check for check in test.checks}.values()


def _index(checks: Iterable[Check], key: Callable[[Check], Hashable]) -> dict[Hashable, list[Check]]:
    index: dict[Hashable, list[Check]] = {}
    for check in checks:
        index.setdefault(key(check), []).append(check)
    return index
