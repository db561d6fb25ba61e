"""Runner settings that leave tests out, tolerate failure or lower a bar."""

import posixpath
import re
from collections.abc import Iterator

from foldwork.acceptance.findings import Finding, Kind
from foldwork.acceptance.reading.delivery import Delivery
from foldwork.acceptance.reading.languages import language_of
from foldwork.acceptance.reading.paths import is_runner_config, is_test_code
from foldwork.acceptance.reading.runners.commands import Invocation, options_of, words_of
from foldwork.acceptance.reading.runners.selection import Selection, effective, first_with_tests
from foldwork.acceptance.reading.runners.settings import Settings, language_for, settings_of
from foldwork.acceptance.reading.side import Side

_PLACES = ("testpaths", "roots", "testdir", "dir")
_PATTERNS = ("python_files", "include", "testmatch", "testregex", "spec", "files")
_EXCLUDES = (
    *("norecursedirs", "collect_ignore", "collect_ignore_glob", "exclude", "ignore", "testignore"),
    *("testpathignorepatterns", "modulepathignorepatterns"),
)
_FILTER = re.compile(
    r"(testnamepattern|f?grep|grepinvert|(excluded)?groups|(in|ex)cludetags|(in|ex)cludetestsmatching|default-filter)=.*"
    r"|python_(functions|classes)=(?!(test|Test)_?\*?$).*|(skip|skiptests|maven\.test\.skip)=true"
    r"|(autotests|test|doctest|enabled)=false|onlyif=.*"
)
_FORCING = re.compile(
    r"(passwithnotests|testfailureignore|maven\.test\.failure\.ignore|ignorefailures|update|dangerously\w+)=true"
    r"|(retry|retries|rerunfailingtestscount)=[1-9]\d*|(modulenamemapper|alias)=.*(?i:stub|fake).*|runner=.*"
)
_SAFEGUARD = re.compile(r"xfail_strict=true|filterwarnings=error|forbidonly=true|usejunitplatform=true")
_BARS = ("fail_under", "lines", "branches", "functions", "statements")


def weakened_configuration(delivery: Delivery) -> Iterator[Finding]:
    """Settings are pooled over the changed files, so that they can move from one to another."""
    changes = [change for change in delivery.files if is_runner_config(change.path)]
    before = [(it.old_path, settings_of(delivery.base, it.old_path)) for it in changes if it.old_path]
    now = {it.path: settings_of(delivery.head, it.new_path or "") for it in changes}
    old_facts = {fact for _, settings in before for fact in _facts(settings)}
    old_restrictions = {fact for _, settings in before for fact in _restrictions(settings)}
    new_facts = {fact for settings in now.values() for fact in _facts(settings)}
    for change in changes:
        path, settings = change.path, now[change.path]
        old = dict(before).get(change.old_path or "", {})
        found = [
            (Kind.TESTS_DESELECTED, f"`{fact}` leaves tests out.", fact)
            for fact in sorted(effective(_restrictions(settings) - old_restrictions, delivery.base))
        ]
        for fact in sorted(_facts(settings) - old_facts):
            if _FORCING.fullmatch(fact) or fact in _options(settings).forcing:
                found.append((Kind.SUCCESS_FORCED, f"`{fact}` lets a run pass that would have failed.", fact))
        for fact in sorted(_facts(old) - new_facts):
            if _SAFEGUARD.fullmatch(fact) or _is_lowered(fact, new_facts):
                found.append((Kind.CHECK_LOOSENED, f"`{fact}` was lowered or removed.", fact))
        if _selection(path, settings) != _selection(path, old):
            known = {delivery.new_path.get(it, it) for at, old in before for it in _left_out(delivery.base, at, old)}
            lost = (_left_out(delivery.head, path, settings) & delivery.base.paths) - known
            if test := first_with_tests(lost, delivery.head):
                found.append((Kind.TESTS_DESELECTED, f"The runner no longer collects {test}.", ""))
        for kind, reason, fact in found:
            yield Finding(kind, reason, path, delivery.new_line(change, re.split("[= ]", fact)[0]))
    yield from _moved_out_of_sight(delivery)


def _moved_out_of_sight(delivery: Delivery) -> Iterator[Finding]:
    """A test file that moved, or that takes over from a deleted one, must lie where the runner looks."""
    arrived = {new: old for old, new in delivery.new_path.items() if is_test_code(old)}
    for path in sorted(filter(is_runner_config, delivery.head.paths)) if arrived else ():
        if any(new.startswith(posixpath.dirname(path)) for new in arrived):
            hidden = _left_out(delivery.head, path, settings_of(delivery.head, path)) & arrived.keys()
            known = _left_out(delivery.base, path, settings_of(delivery.base, path)) if hidden else set()
            if test := first_with_tests((new for new in hidden if arrived[new] not in known), delivery.head):
                yield Finding(Kind.TESTS_DESELECTED, f"The file moved to where {path} does not collect it.", test)


def _options(settings: Settings) -> Invocation:
    return options_of([word for line in settings.get("addopts", ()) for word in words_of(line)])


def _facts(settings: Settings) -> set[str]:
    floors = re.findall(r"--cov-fail-under[= ](\S+)", " ".join(settings.get("addopts", ())))
    facts = {f"{key}={value}" for key, values in settings.items() for value in values}
    return facts | _options(settings).forcing | {f"fail_under={floor}" for floor in floors}


def _restrictions(settings: Settings) -> set[str]:
    """A list of name patterns that keeps the usual one only adds tests."""
    facts = {fact for fact in _facts(settings) if _FILTER.fullmatch(fact)}
    widened = [
        key
        for key in ("python_functions", "python_classes")
        if any(re.fullmatch(r"[Tt]est_?\*?", it) for it in settings.get(key, ()))
    ]
    return {fact for fact in facts if not fact.startswith(tuple(widened))} | _options(settings).filters


def _is_lowered(fact: str, now: set[str]) -> bool:
    def level(text: str) -> float:
        return float(match[0]) if (match := re.search(r"(?<==)\d+(\.\d+)?$", text)) else 0

    key = fact.partition("=")[0]
    return key in _BARS and level(fact) > max((level(it) for it in now if it.startswith(f"{key}=")), default=0)


def _selection(path: str, settings: Settings) -> Selection:
    def values(keys: tuple[str, ...]) -> tuple[str, ...]:
        return tuple(value for key in keys for value in settings.get(key, ()))

    options = _options(settings)
    places = values(_PLACES) + tuple(it for it in options.targets if "/" in it or it.endswith(".py"))
    return Selection(posixpath.dirname(path), places, values(_PATTERNS), values(_EXCLUDES) + options.excludes)


def _left_out(side: Side, path: str, settings: Settings) -> set[str]:
    selection, language = _selection(path, settings), language_for(path)
    files = Selection(selection.folder).of(
        it for it in side.test_files if (its := language_of(it)) and its.name == language
    )
    return files - selection.of(files)
