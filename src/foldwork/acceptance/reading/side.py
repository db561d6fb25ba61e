"""One side of a delivery, the base or the working tree, read on demand and each file once."""

import posixpath
import re
from collections.abc import Callable, Iterator
from functools import cache, cached_property
from pathlib import Path, PurePosixPath

from foldwork.acceptance.reading.checks import flow
from foldwork.acceptance.reading.checks.discovery import Discovery, Module
from foldwork.acceptance.reading.checks.helpers import is_mostly_assertions, may_hold_helpers
from foldwork.acceptance.reading.checks.interpreter import Interpreter
from foldwork.acceptance.reading.checks.marks import is_marked_test
from foldwork.acceptance.reading.checks.model import Test
from foldwork.acceptance.reading.checks.scope import Scope
from foldwork.acceptance.reading.checks.suites import Suite
from foldwork.acceptance.reading.checks.trace import Trace
from foldwork.acceptance.reading.languages import language_of, same_language
from foldwork.acceptance.reading.paths import is_expected_output, is_shared_setup, is_source, is_test_code, is_test_path
from foldwork.acceptance.reading.syntax import Parsed, parse
from foldwork.acceptance.reading.tables import from_json
from foldwork.acceptance.reading.terms import Body, Term, called, definitions, names, pair, string, walk, words_in
from foldwork.acceptance.trees import MAX_FILE_BYTES, content

MAX_TABLE_LENGTH = 50_000
_DATA = ("", "data", "fixtures")
_ENDINGS = {
    "python": (".py", "/__init__.py"),
    "javascript": ("", ".js", ".ts", ".tsx", ".jsx", ".mjs", ".cjs", "/index.js", "/index.ts"),
    "rust": (".rs", "/mod.rs"),
    "java": (".java",),
}
_HELPER_NAME = re.compile(r"(?i)(testing|assert|expect|matcher|helper)[^/]*\.(py|[cm]?[jt]sx?)$")
_ASSERTING = re.compile(r"""(?m)^def assert_|^import .* from ['"](vitest|@jest/globals|chai)['"]""")
_RUST_TESTS = re.compile(r"#\[(\w+::)?(test|rstest)\b")
_SELECTING_FILES = ("pytest.ini", "pyproject.toml", "setup.cfg", "tox.ini", "Makefile", "pom.xml", "build.gradle")


class Side:
    """Files are named by their path on this side. `renamed` names are replaced throughout the tests."""

    def __init__(self, locate: Callable[[str], Path | None], paths: frozenset[str]) -> None:
        self.locate, self.paths = locate, paths
        self.renamed: dict[str, str] = {}
        self.problems: dict[str, str] = {}
        """Why a file could not be read."""
        self._modules: dict[str, Module] = {}
        self.text, self.parsed, self.tests = cache(self._text), cache(self._parsed), cache(self._tests)
        self._find, self._exports = cache(self._find_module), cache(self._exported_by)
        self._declared_in, self._is_helper = cache(self._names_declared_in), cache(self._only_asserts_for_tests)

    @cached_property
    def test_files(self) -> list[str]:
        return sorted(filter(is_test_code, self.paths))

    @cached_property
    def runner_settings(self) -> str:
        """The text of the files at the root that say how tests are run."""
        return "\n".join(map(self.text, _SELECTING_FILES))

    def is_test_code(self, path: str) -> bool:
        """Helpers that assert are test code even where they lie among the source."""
        return is_test_code(path) or self._is_helper(path)

    def _only_asserts_for_tests(self, path: str) -> bool:
        """Unless its name says so: it does little but assert, no test is named after it, and no source imports it."""
        if not (is_source(path) and (language := language_of(path)) and language.name in ("python", "javascript")):
            return False
        if _HELPER_NAME.search(path) and _ASSERTING.search(self.text(path)):
            return True
        if not (may_hold_helpers(path, self.text(path)) and is_mostly_assertions(self.parsed(path).body)):
            return False
        stem = re.escape(PurePosixPath(path).stem)
        own_test = re.compile(rf"(^|/)(test[_-])?{stem}([._-](test|spec))?\.\w+$")
        imported = re.compile(rf"\b(from|import|require)\b.*\b{stem}\b")
        others = (it for it in self.paths if it != path and is_source(it) and same_language(it, path))
        return not (any(map(own_test.search, self.test_files)) or any(imported.search(self.text(it)) for it in others))

    def has_tests(self, path: str) -> bool:
        return self.is_test_code(path) or (path.endswith(".rs") and bool(_RUST_TESTS.search(self.text(path))))

    def source(self, path: str) -> Term:
        """A file without the tests that Rust keeps in it."""
        body = self.parsed(path).body
        return body.having([it for it in body.args if not _is_rust_test(it)]) if path.endswith(".rs") else body

    def module(self, reference: str, importer: str) -> Scope | None:
        path = self._find(reference, posixpath.dirname(importer), PurePosixPath(importer).suffix)
        if path is None or path == importer:
            return None
        if path.endswith("/"):
            return Scope(path, inherited=[lambda name: self._in_package(name, path.rstrip("/"), importer)])
        scope = self.load(path).scope
        kind = scope.values.get(PurePosixPath(path).stem) if path.endswith(".java") else None
        return kind.link if kind and kind.op == "object" else scope

    def definition(self, module: str, title: str) -> Term | None:
        """What a module of the source, given by its dotted name, defines under that name at its top level."""
        return self._exports(module).get(title)

    def _exported_by(self, module: str) -> dict[str, Term]:
        file = re.compile(rf"(^|/){re.escape(module.replace('.', '/'))}(/__init__|/index)?\.\w+$")
        stem = module.rpartition(".")[2]
        paths = sorted(path for path in self.paths if stem in path and file.search(path))
        bodies = (self.parsed(path).body for path in paths)
        return {title: it for body in bodies for title, it in definitions(body, nested=False)}

    def table(self, reference: str, importer: str) -> Term | None:
        folder = posixpath.dirname(importer)
        candidates = (
            posixpath.normpath(posixpath.join(at, inner, reference)) for at in _folders(folder) for inner in _DATA
        )
        path = next((path for path in candidates if path in self.paths and is_test_path(path)), None)
        return from_json(self.text(path)) if path and len(self.text(path)) <= MAX_TABLE_LENGTH else None

    def expected_output(self, file: Term) -> Term | None:
        pieces = [piece for it in walk(file) if it.op == "str" for piece in it.text.split("/") if piece.strip(".")]
        paths = [path for path in self._outputs if f"/{path}".endswith("/" + "/".join(pieces))] if pieces else []
        text = self.text(paths[0]) if len(paths) == 1 else ""
        return string(text) if 0 < len(text) <= MAX_TABLE_LENGTH else None

    @cached_property
    def _outputs(self) -> list[str]:
        return list(filter(is_expected_output, self.paths))

    def _text(self, path: str) -> str:
        data = content(file) if path in self.paths and (file := self.locate(path)) else b""
        if data is None:
            self.problems[path] = f"it is larger than {MAX_FILE_BYTES // 10**6} MB"
        elif b"\0" in data:
            self.problems[path] = "it is not text in UTF-8"
        else:
            return data.decode("utf-8-sig", "replace").replace("\r\n", "\n")
        return ""

    def _parsed(self, path: str) -> Parsed:
        language = language_of(path)
        try:
            return parse(self.text(path), language) if language else Parsed(Term("block"), ())
        except RecursionError:
            self.problems[path] = "it is nested too deeply"
            return Parsed(Term("block"), ())

    def _tests(self, path: str) -> list[Test]:
        if path not in self.paths or not self.has_tests(path) or path.endswith("conftest.py"):
            return []
        try:
            setups = [self.load(found) for found in self._setups(path)]
            return Discovery(self.load(path), self, setups, lambda tag: self._deselects(tag, path)).tests()
        except RecursionError:
            self.problems[path] = "it is nested too deeply"
            return []

    def load(self, path: str) -> Module:
        if path in self._modules:
            return self._modules[path]
        language, body = language_of(path), self.parsed(path).body
        assert language, "only files of a known language are loaded"
        scope = Scope(path, values={"__name__": string("test")})
        module = self._modules[path] = Module(
            language, scope, Suite(), Test("(top level)", path, 1, source=self.text(path))
        )
        if language.name == "go":
            scope.inherited.append(cache(lambda name: self._in_package(name, posixpath.dirname(path), path)))
        if language.name == "java":
            scope.inherited.append(lambda name: self._class_beside(name, path))
        if not self.is_test_code(path):
            body = body.having([it for it in body.args if it.op == "import" or _is_rust_test(it)])
        if self.renamed and self.renamed.keys() & words_in(body):
            body = _renamed(body, self.renamed)
        trace = Trace(module.top_level, language.typed)
        flow.statements(Interpreter(self, language, trace, module.suite), body, scope)
        module.suite.guards = [guard for guard in trace.guards if guard.until == "test"]
        module.suite.patches = trace.patches
        return module

    def _find_module(self, reference: str, folder: str, suffix: str) -> str | None:
        language = language_of(f"file{suffix}")
        if language is None or language.name == "go":
            parts = reference.split("/")
            folders = ("/".join(parts[start:]) for start in range(1, len(parts)))
            return next((f"{found}/" for found in folders if found in self._packages), None)
        if language.name == "javascript":
            stem = posixpath.normpath(posixpath.join(folder, reference))
            stems = [stem, re.sub(r"\.[cm]?js$", "", stem)] if reference.startswith(".") else []
        else:
            tail = reference.lstrip(".").replace(".", "/")
            stems = [posixpath.join(parent, tail).rstrip("/") for parent in _folders(folder)]
            dots = len(reference) - len(reference.lstrip("."))
            stems = stems[dots - 1 : dots] if dots else stems
        candidates = (stem + ending for stem in stems for ending in _ENDINGS[language.name])
        return next((path for path in candidates if path in self.paths and self.is_test_code(path)), None)

    @cached_property
    def _packages(self) -> dict[str, list[str]]:
        packages: dict[str, list[str]] = {}
        for path in self.test_files:
            if path.endswith(".go"):
                packages.setdefault(posixpath.dirname(path), []).append(path)
        return packages

    def _names_declared_in(self, path: str) -> set[str]:
        found = re.findall(r"(?m)^(?:func (\([^)]*\) )?|var |const |\t(?=\w+ += ))(\w+)", self.text(path))
        return {f".{name}" if receiver else name for receiver, name in found}

    def _in_package(self, name: str, folder: str, importer: str) -> Term | None:
        """A name from another of a Go package's test files. Only a file that declares it is parsed."""
        files = (path for path in self._packages.get(folder, ()) if path != importer)
        return next((self.load(path).scope.values.get(name) for path in files if name in self._declared_in(path)), None)

    def _class_beside(self, name: str, importer: str) -> Term | None:
        path = posixpath.join(posixpath.dirname(importer), f"{name}.java")
        return self.load(path).scope.values.get(name) if path in self.paths and path != importer else None

    @cached_property
    def _javascript_setups(self) -> list[str]:
        files = (path for path in self.test_files if is_shared_setup(path) and not path.endswith(".py"))
        return [path for path in files if not re.search(r"\.(test|spec)\.", path)]

    def _setups(self, path: str) -> list[str]:
        """The files that a runner loads before this one, nearest first."""
        if (language := language_of(path)) and language.name == "javascript":
            return [found for found in self._javascript_setups[:5] if found != path]
        candidates = (posixpath.join(folder, "conftest.py") for folder in _folders(posixpath.dirname(path)))
        return [found for found in candidates if found in self.paths and path.endswith(".py")]

    def _deselects(self, tag: str, path: str) -> bool:
        """Whether the configuration, as it stands on this side, leaves out tests with this mark."""
        word = re.escape(tag)
        pattern = re.compile(rf"\bnot \(?{word}\b|exclude(dGroups|Tags)\b.*\b{word}\b")
        hooks = (self.text(found) for found in self._setups(path))
        return bool(pattern.search(self.runner_settings)) or any(
            "def pytest_" in text and "skip" in text and re.search(rf"[\"']{word}[\"']", text) for text in hooks
        )


def _folders(folder: str) -> Iterator[str]:
    while folder:
        yield folder
        folder = posixpath.dirname(folder)
    yield ""


def _is_rust_test(item: Term) -> bool:
    if item.op == "marked":
        for_tests = (called(it) == "cfg" and names(it) & {"test", "not"} == {"test"} for it in item.args[1:])
        return any(for_tests) or is_marked_test(item) or _is_rust_test(item.args[0])
    return item.op == "class" and not item.args[0].args and any(map(_is_rust_test, item.args[1].args))


def _renamed(term: Term, renamed: dict[str, str]) -> Term:
    if isinstance(term, Body):
        return Body(term.source, term.line, lambda: (_renamed(part, renamed) for part in term.args))
    named = term.op in ("name", "attr", "kw", "import", "map")
    text = renamed.get(term.text, term.text) if named else term.text
    if not term.args:
        return term if text == term.text else Term(term.op, text)
    parts = [_renamed(part, renamed) for part in term.args]
    if term.op == "map" and term.text:  # a struct, whose keys are the names of its fields
        parts = [
            pair(string(renamed.get(it.args[0].text, it.args[0].text)), it.args[1]) if it.op == "pair" else it
            for it in parts
        ]
    return Term(term.op, text, parts, term.line)
