"""The settings in a configuration file that concern the test runner, whatever the file's format."""

import configparser
import json
import re
import tomllib
from collections.abc import Iterator
from pathlib import PurePosixPath
from xml.etree import ElementTree

from foldwork.acceptance.reading.languages import language_of
from foldwork.acceptance.reading.side import Side
from foldwork.acceptance.reading.terms import LITERALS, Term, called, literals, walk

Settings = dict[str, list[str]]
"""Values by the last part of their key, in lower case."""
Entry = tuple[str, str]
"""A dotted key and one of its values."""

# For each kind of file: its language, and the keys that belong to the runner.
_FILES = {
    r"pyproject\.toml|setup\.cfg|tox\.ini|\.?pytest\.\w+|\.coveragerc": ("python", r"pytest\.|report\.fail_under"),
    r"conftest\.py": ("python", r"^\.collect_ignore"),
    r"package\.json": ("javascript", r"^\.(jest|ava|mocha)\."),
    r"vite(st)?\..*": (
        "javascript",
        r"\.test\.(?!coverage\.(in|ex)clude|coverage\.enabled|(typecheck|benchmark|deps|server|browser)\.)",
    ),
    r"(jest|ava|playwright|\.mocharc)\..*": ("javascript", r""),
    r"Cargo\.toml": ("rust", r"^\.(package\.autotests|lib\.(doc)?test|exclude)"),
    r"nextest\.toml|config(\.toml)?": ("rust", r"default-filter|retries|\.runner$"),
    r"pom\.xml": ("java", r"(surefire|failsafe)-plugin\.|properties\.(skipTests|maven\.test|testFailureIgnore)"),
    r"maven\.config": ("java", r""),
    r"build\.gradle.*": ("java", r"(?i)test"),
}
_ERRORS = (ValueError, configparser.Error, ElementTree.ParseError, RecursionError)


def language_for(path: str) -> str:
    return _kind(path)[0]


def settings_of(side: Side, path: str) -> Settings:
    language, wanted = _kind(path)
    settings: Settings = {}
    try:
        for key, value in _entries(side, path) if language and path in side.paths else ():
            if re.search(wanted, key):
                title = re.sub(r".*\.(moduleNameMapper|alias|maven\.test\..*)(\..*)?|.*\.", r"\1", key).lower()
                spaced = language == "python" and title not in ("addopts", "filterwarnings")
                values = value.split() if spaced else value.strip().splitlines()
                settings.setdefault(title, []).extend(
                    it.lower() if it in ("True", "False") else it.strip() for it in values
                )
    except _ERRORS as error:
        side.problems[path] = f"it is not well formed ({str(error).splitlines()[0]})"
    if "addopts" in settings:
        settings["addopts"] = [" ".join(settings["addopts"])]
    return settings


def _kind(path: str) -> tuple[str, str]:
    name = PurePosixPath(path).name
    return next((kind for pattern, kind in _FILES.items() if re.fullmatch(pattern, name)), ("", ""))


def _entries(side: Side, path: str) -> Iterator[Entry]:
    text, suffix = side.text(path), PurePosixPath(path).suffix
    if language_of(path):
        return _code(side.parsed(path).body, "")
    if suffix == ".config":
        return _data({"addopts": text}, "")
    if path.endswith("Cargo.toml"):
        return _cargo(tomllib.loads(text))
    if suffix in (".toml", ""):
        return _data(tomllib.loads(text), "") if not path.endswith(".coveragerc") else _ini(text)
    if suffix == ".json":
        return _data(json.loads(text), "")
    if suffix == ".xml":
        return _xml(ElementTree.fromstring(text), "")
    return _ini(text) if suffix in (".ini", ".cfg") else _lines(text)


def _data(value: object, key: str) -> Iterator[Entry]:
    if isinstance(value, dict | list):
        for part, inner in value.items() if isinstance(value, dict) else ((None, it) for it in value):
            yield from _data(inner, f"{key}.{part}" if part else key)
    else:
        yield key, str(value)


def _cargo(manifest: dict[str, object]) -> Iterator[Entry]:
    """A `[[test]]` table that switches its target off is read as an exclude."""
    yield from _data({key: value for key, value in manifest.items() if key != "test"}, "")
    targets = manifest.get("test")
    for target in (dict(_data(it, "")) for it in (targets if isinstance(targets, list) else ())):
        if "False" in (target.get(".test"), target.get(".harness")) or ".required-features" in target:
            yield ".exclude", target.get(".path", f"tests/{target.get('.name')}.rs")


def _ini(text: str) -> Iterator[Entry]:
    parser = configparser.ConfigParser(interpolation=None, strict=False)
    parser.read_string(text)
    return _data({title: dict(section) for title, section in parser.items()}, "")


def _xml(element: ElementTree.Element, key: str) -> Iterator[Entry]:
    tag = element.tag.rpartition("}")[2]
    key = f"{key}.{element.findtext('{*}artifactId', tag) if tag == 'plugin' else tag}"
    if tag != "profiles":
        yield key, element.text or ""
        for inner in element:
            yield from _xml(inner, key)


def _code(term: Term, key: str) -> Iterator[Entry]:
    """The constants in a configuration that is a program, under the names of the fields that hold them."""
    if term.op in LITERALS:
        yield key, term.text
    elif term.op == "pair" or (term.op in ("assign", "declare") and term.args[0].op == "name"):
        yield from _code(term.args[1], f"{key}.{term.args[0].text}")
    elif called(term) in ("append", "extend") and term.args[0].op == "attr":
        yield from ((f".{term.args[0].args[0].text}", value.text) for value in literals(term))
    elif term.op != "import" and any(part.op in LITERALS for part in walk(term)):
        for part in term.args:
            yield from _code(part, key)


def _lines(text: str) -> Iterator[Entry]:
    """Gradle's `key = value` and `key 'value'` within named blocks, and flat YAML."""
    blocks: list[str] = []
    for part in re.findall(r"[^{}\n;]*[{}]|[^{}\n;]+", re.sub(r"(?m)^\s*(//|#).*", "", text)):
        if flag := re.match(r"\s*(onlyIf|useJUnitPlatform)\b", part):
            yield f"{'.'.join(blocks)}.{flag[1]}", "true"
        if setting := re.match(
            r"\s*([\w.]+)\s*[=:( ]\s*(\S.*?)\)?\s*\}?$", part.rstrip("{") if "{" not in part else ""
        ):
            for value in setting[2].split(","):
                yield f"{'.'.join(blocks)}.{setting[1]}", value.strip(" '\"[]")
        blocks = [*blocks, part.strip(" {")] if part.endswith("{") else blocks[:-1] if part.endswith("}") else blocks
