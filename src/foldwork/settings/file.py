"""config.toml: the settings, and under `[projects."<path>"]` those that differ for one project."""

import copy
import functools
import tomllib
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from pydantic import ValidationError

from foldwork.errors import Refusal
from foldwork.settings import Settings
from foldwork.storage.files import locked, make_private, stamp, write_atomically
from foldwork.text import tr

MAX_BYTES = 1_000_000
Table = dict[str, Any]


class BadSettings(Refusal):
    """`usable` is the file without its bad values, or None if it cannot be read at all."""

    def __init__(self, message: str, usable: Settings | None = None) -> None:
        super().__init__(message)
        self.usable = usable


def config_path(home: Path) -> Path:
    return home / "foldwork" / "config.toml"


def load_settings(home: Path, project: Path | None = None) -> Settings:
    """The settings as the file stands now. It is parsed again only when it has changed."""
    path = config_path(home)
    return _load(path, stamp(path), project)


def save_settings(home: Path, changes: Mapping[str, Any], project: Path | None = None) -> None:
    """Set dotted keys (None restores the default), keeping comments. A bad value changes nothing."""
    import tomlkit

    path = config_path(home)
    with locked(make_private(path.parent) / "config.lock"):
        text = _read(path)
        _parse(path, text)
        document = tomlkit.parse(text)
        for key, value in changes.items():
            *tables, name = [*(("projects", str(project)) if project else ()), *key.split(".")]
            table: Any = document
            for step in tables:
                table = table.setdefault(step, {})
                if not isinstance(table, dict):
                    raise BadSettings(f"{path}: {key}: {tr('no such setting', '没有此设置')}")
            if value is None:
                table.pop(name, None)
            else:
                table[name] = value
        text = tomlkit.dumps(document)
        _validate(path, _parse(path, text), project)
        write_atomically(path.resolve(), text, private=True)


@functools.lru_cache(64)
def _load(path: Path, _stamp: object, project: Path | None) -> Settings:
    return _validate(path, _parse(path, _read(path)), project)


def _read(path: Path) -> str:
    try:
        if path.stat().st_size > MAX_BYTES:
            raise BadSettings(f"{path}: over the limit of {MAX_BYTES:,} bytes")
        return path.read_text("utf-8-sig")
    except (FileNotFoundError, NotADirectoryError):
        return ""
    except UnicodeDecodeError as error:
        raise BadSettings(f"{path}: {tr('save it as UTF-8', '请以 UTF-8 编码保存')} ({error})") from None
    except OSError as error:
        raise BadSettings(str(error)) from None


def _parse(path: Path, text: str) -> Table:
    try:
        return tomllib.loads(text)
    except tomllib.TOMLDecodeError as error:
        raise BadSettings(f"{path}: {error}") from None


def _validate(path: Path, table: Table, project: Path | None) -> Settings:
    projects = table.pop("projects", {})
    if not isinstance(projects, dict) or not all(isinstance(own, dict) for own in projects.values()):
        raise BadSettings(f'{path}: projects: write each as a table, such as [projects."/path/to/it".memory]')
    for name, own in projects.items():
        if Path(name).expanduser().resolve() == project:
            table = _merged(table, own)
    problems: list[str] = []
    while True:
        try:
            settings = Settings.model_validate(table)
        except ValidationError as error:
            first = error.errors()[0]
            keys = [key for key in first["loc"][:2] if isinstance(key, str)]
            reason = tr("no such setting", "没有此设置") if first["type"] == "extra_forbidden" else first["msg"]
            problems.append(f"{path}: {'.'.join(keys)}: {reason.removeprefix('Value error, ')}")
            table = _without(table, keys, reason)
            continue
        if problems:
            raise BadSettings("\n".join(problems), settings)
        return settings


def _merged(base: Table, own: Table) -> Table:
    both = {key for key, value in own.items() if isinstance(value, dict) and isinstance(base.get(key), dict)}
    return base | own | {key: base[key] | own[key] for key in both}


def _without(table: Table, keys: list[str], reason: str) -> Table:
    """Drop a bad value. Where values contradict each other, drop those that the reason names."""
    table = copy.deepcopy(table)
    section = table[keys[0]]
    named = keys[1:] or [key for key in section if key in reason] if isinstance(section, dict) else []
    if named and all(key in section for key in named):
        table[keys[0]] = {key: value for key, value in section.items() if key not in named}
    else:
        del table[keys[0]]
    return table
