"""Starts in every Python process of a test run, because its folder leads PYTHONPATH.

It runs in the project's interpreter, so the probes use the standard library of Python 3.7 only.
"""

# Importing pathlib would slow the start of every process.
# ruff: noqa: PTH100, PTH109, PTH113, PTH118, PTH120, PTH123, PTH204, PTH205
from __future__ import annotations

import os
import sys
from importlib.machinery import ModuleSpec, PathFinder
from importlib.util import module_from_spec

PROJECT = os.environ.get("FOLDWORK_PROJECT", "")
COPY = os.environ.get("FOLDWORK_COPY", "")
HERE = os.path.dirname(os.path.abspath(__file__))


def is_inside(path: str, folder: str) -> bool:
    return (os.path.realpath(path) + os.sep).startswith(os.path.realpath(folder) + os.sep)


def relocated(path: str) -> str:
    """Where the copy keeps a path of the project. Installed packages stay where they are."""
    if not is_inside(path, PROJECT) or any(is_inside(path, own) for own in (COPY, HERE, sys.prefix)):
        return path
    return os.path.join(COPY, os.path.relpath(os.path.realpath(path), PROJECT))


def home_of(spec: ModuleSpec) -> str | None:
    """The folder of the copy from which a module should be imported instead, if any."""
    if not spec.has_location or not spec.origin:
        return None
    if is_inside(spec.origin, COPY) and not is_inside(spec.origin, sys.prefix):
        return None
    location = os.path.dirname(spec.origin) if spec.submodule_search_locations else spec.origin
    if relocated(location) != location:
        return os.path.dirname(relocated(location))
    # `pip install .` leaves a stale copy that hides src/. Only it holds compiled modules, though.
    source = os.path.join(COPY, "src")
    if os.path.isfile(os.path.join(source, spec.name, "__init__.py")) and is_projects_name(spec.name):
        names = (name for _, _, names in os.walk(location) for name in names)
        return None if any(name.endswith((".so", ".pyd")) for name in names) else source
    return None


def is_projects_name(name: str) -> bool:
    for manifest in (os.path.join(COPY, file) for file in ("pyproject.toml", "setup.cfg", "setup.py")):
        if os.path.isfile(manifest):
            with open(manifest, "rb") as file:
                words = file.read().lower().replace(b"-", b"_").translate(None, b" '\",").split()
            if f"name={name.lower()}".encode() in words:
                return True
    return False


class Finder:
    """Points an editable install at the copy, and attaches the probes to their runners."""

    def find_spec(self, name: str, path: object, target: object = None) -> ModuleSpec | None:
        if path is not None:
            if name == "unittest.main" and os.environ.get("FOLDWORK_REPORTS"):
                __import__("foldwork_unittest")
            return None
        if name == "_pytest" and os.environ.get("FOLDWORK_REPORTS"):
            plugins = (os.environ.get("PYTEST_PLUGINS"), "foldwork_pytest")
            os.environ["PYTEST_PLUGINS"] = ",".join(filter(None, plugins))
        if name == "pip" and "install" in sys.argv and {"-e", "--editable"} & {*sys.argv} and is_users_environment():
            # It would point the user's environment at a copy that is about to be removed.
            sys.argv.append("--dry-run")
        for finder in sys.meta_path[sys.meta_path.index(self) + 1 :]:
            spec = finder.find_spec(name, None) if hasattr(finder, "find_spec") else None
            if spec:
                home = home_of(spec)
                return PathFinder.find_spec(name, [home]) or spec if home else spec
        return None


def is_users_environment() -> bool:
    """Whether this environment is neither the copy's nor one that the command made for itself."""
    is_older = os.path.getmtime(sys.prefix) < os.path.getctime(HERE)
    return is_older and is_inside(os.getcwd(), COPY) and not is_inside(sys.prefix, COPY)


def run_hidden_sitecustomize() -> None:
    others = [entry for entry in sys.path if os.path.abspath(entry) != HERE]
    spec = PathFinder.find_spec("sitecustomize", others)
    if spec and spec.loader:
        spec.loader.exec_module(module_from_spec(spec))


if PROJECT and COPY:
    sys.path[:] = [relocated(entry) for entry in sys.path]
run_hidden_sitecustomize()
if PROJECT and COPY:
    sys.meta_path.insert(0, Finder())
