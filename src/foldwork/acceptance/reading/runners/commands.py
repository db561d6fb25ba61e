"""Shell text that runs tests: which tests it selects, and whether their failure reaches its exit status."""

import re
import shlex
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

_RUNNER = re.compile(
    r"(?:^|[ /])(pytest|py\.test|unittest(?: discover)?|jest|vitest(?: run)?|_?mocha|ava|tape?|tox|nox|playwright test"
    r"|(?:node|tsx)(?= .*--test\b)|(?:go|cargo(?: \+\S+)?|bun|deno) test|gotestsum|cargo nextest run"
    r"|(?:mvnw?|gradlew?)(?= (?:.* )?(?:test|verify|check|build|install|package)\b)"
    r"|(?:npm|yarn|pnpm|make|just)(?: run)? (?:test|check)\S*|\S*test\S*\.(?:sh|py))(?= |$)"
)
_NOT_RUNNING = re.compile(
    r"(echo|printf|true|:|#|rm|cd|which|command)( |$)|.*\b(pip3?|npm|yarn|pnpm|uv|tool) (install|add|i) "
)
_FILTER_WITH_VALUE = re.compile(
    r"-[kmtg]|-(run|skip|list)|-D(test|groups|excludedGroups)|--(deselect|skip|tests?|f?grep|(test-)?shard"
    r"|test-(name|skip)-pattern|testNamePattern|testPathPatterns?|reruns|retry|retries)"
)
_FILTER = re.compile(
    r"-short|-count=0|-D(skipTests|maven\.test\.skip)|--(co|collect-only|lf|last-failed|setup-(only|plan)|fixtures"
    r"|version|help|test-only|onlyChanged|changed|listTests|no-run|lib|bins|doc|ignored|dry-run)"
)
_FORCING = re.compile(
    r"-(u|update|fn)|-D(maven\.test\.failure\.ignore|testFailureIgnore)|--(passWithNoTests|snapshot-update|update"
    r"|updateSnapshot|test-update-snapshots|force-regen|suppress-tests-failed-exit-code|fail-never)"
)
_EXCLUDES = frozenset({"--ignore", "--ignore-glob", "--exclude", "--testPathIgnorePatterns"})
_PRESET = re.compile(r"""\b(?:PYTEST_ADDOPTS|NODE_OPTIONS|GOFLAGS)=(?:"([^"]*)"|'([^']*)'|(\S*))""")
_TAKES_VALUE = re.compile(
    r"-[pWcnrRo]|--(require|import|config|reporter|cov|cov-report|rootdir|features|timeout|package|target|tb)"
)


@dataclass(frozen=True)
class Invocation:
    targets: tuple[str, ...] = ()
    """The paths it is limited to."""
    excludes: tuple[str, ...] = ()
    filters: frozenset[str] = frozenset()
    forcing: frozenset[str] = frozenset()
    """What lets it succeed although a test fails."""


def invocations(script: str, stops_at_failure: bool) -> Iterator[Invocation]:
    """The test runs in a script. `stops_at_failure` says that a failing line ends it, as in make or CI."""
    strict = bool(re.search(r"(?m)set -\w*e|errexit|^#!.* -\w*e", script)) and "set +e" not in script
    keeps_status = bool(re.search(r"\$\?|PIPESTATUS", script))
    lines = [
        line.strip() for line in script.replace("\\\n", " ").splitlines() if not re.match(r"\s*(#|$|fi$|done$)", line)
    ]
    preset = [word for it in re.findall(_PRESET, script) for word in words_of("".join(it))]
    for number, line in enumerate(lines):
        if re.match(r"@?exit 0\b", line) and line in script.splitlines():
            return
        commands = _split(line.lstrip("@+-"))
        for index, (words, following) in enumerate(commands):
            text = " ".join(words)
            if text == "exit 0" or (text in ("true", ":") and following == "||"):
                break
            if _NOT_RUNNING.match(text) or not (runner := _RUNNER.search(text)):
                continue
            rest = [(" ".join(later), link) for later, link in commands[index:]]
            hidden = _hiding(rest, strict or keeps_status, "pipefail" in script or keeps_status)
            if re.match(r"@?-\S", line):
                hidden = "a leading `-`"
            elif number + 1 < len(lines) and not (stops_at_failure or strict or keeps_status or words[0] == "exec"):
                hidden = hidden or "a later command"
            optimised = re.search(r" -OO? |PYTHONOPTIMIZE=", text[: runner.end()])
            arguments = words[len(text[: runner.end()].split()) :]
            yield options_of([*preset, *arguments], runner[1], [*filter(None, [hidden, optimised and "python -O"])])


def options_of(arguments: Sequence[str], runner: str = "", forcing: Sequence[str] = ()) -> Invocation:
    targets, excludes, filters, forced = [], [], set(), set(forcing)
    words = iter(arguments)
    for word in words:
        flag, _, value = (word[:2], "", word[2:]) if re.match(r"-k\w", word) else word.partition("=")
        if flag in _EXCLUDES:
            excludes.append(value or next(words, ""))
        elif flag == "--test" and runner in ("node", "tsx"):
            continue
        elif _FILTER_WITH_VALUE.fullmatch(flag) or (flag, runner[:6]) in (("-x", "gradle"), ("-p", "unitte")):
            if (value := value or next(words, "")) not in (".", "test*.py", "test_*.py"):
                filters.add(f"{flag} {value}")
        elif value == "false":
            continue
        elif _FORCING.fullmatch(flag):
            forced.add(word)
        elif _FILTER.fullmatch(flag) or _FILTER.fullmatch(word):
            filters.add(word)
        elif _TAKES_VALUE.fullmatch(word):
            if (value := next(words, "")).startswith(("no:python", "addopts", "python_", "testpaths")):
                filters.add(f"{flag} {value}")
        elif not word.startswith("-") and re.fullmatch(r"[^$={}%]+", word) and not runner.startswith(("mvn", "gradle")):
            if "::" in word or (runner.startswith("cargo") and not word.isdigit()):
                filters.add(word)
            else:
                targets.append(word)
    return Invocation(tuple(targets), tuple(excludes), frozenset(filters), frozenset(forced))


def words_of(line: str) -> list[str]:
    lexer = shlex.shlex(line, posix=True, punctuation_chars="&|;")
    lexer.whitespace_split = True
    try:
        return list(lexer)
    except ValueError:  # a quote that another line closes
        return line.split()


def _split(line: str) -> list[tuple[list[str], str]]:
    """Each command of a line, with the operator after it."""
    commands: list[tuple[list[str], str]] = [([], "")]
    for word in words_of(re.sub(r"\d?>&\d|&?\d?>>? *[^\s;|&]+", "", line)):
        if word in ("&&", "||", "|", ";", "&"):
            commands[-1:] = (commands[-1][0], word), ([], "")
        else:
            commands[-1][0].append(word.strip("()") if not word.startswith("$") else word)
    return [command for command in commands if command[0]]


def _hiding(commands: Sequence[tuple[str, str]], strict: bool, pipefail: bool) -> str:
    """What hides the status of the first of these commands, if anything."""
    for (_, link), (following, _) in zip(commands, [*commands[1:], ("", "")], strict=True):
        fails_again = any(re.search(r"\b(exit( [1-9$]|$)|false)|=1$|\$\?", text) for text, _ in commands[1:])
        if link == "&" or (link == "||" and not fails_again) or (link == "|" and not pipefail):
            return f"`{link} {following}`".replace(" `", "`")
        if link == ";" and following not in ("", "fi", "done") and not (strict or fails_again):
            return f"`; {following}`"
    return ""
