"""What the memory operations share: a caller's store, module and right to write, and the types of their arguments."""

import contextlib
import re
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import Annotated, Any

from pydantic import AfterValidator, BeforeValidator, Field

from foldwork.errors import BadArguments, Refusal
from foldwork.memory.bindings import BY_PATH, Binding, binding, binding_problems
from foldwork.memory.entries import MAX_TITLE, PROJECT_LEVEL, module_id
from foldwork.memory.export import export_skills, write_mirrors
from foldwork.memory.handoffs import handoff_problems
from foldwork.memory.store import Problem, Store, open_store
from foldwork.operations.base import Caller
from foldwork.project import checkout_root
from foldwork.settings.memory import MemorySettings
from foldwork.storage.frontmatter import split_list, trimmed
from foldwork.text import tr, well_formed

MAX_BODY, MAX_PARAGRAPH, MAX_WORDS = 20_000, 4000, 64
_MODULE_ID = re.compile(r"\w[\w.-]{0,63}")
_MOST_PROBLEMS = 5
_EXPORTED_AT_ONCE = 500


def _storable(value: Any) -> Any:
    return well_formed(value).replace("\0", "\\0") if isinstance(value, str) else value


def _words(value: Any) -> Any:
    """Takes `"a, b"` for `["a", "b"]`."""
    items = [value] if isinstance(value, str) else value
    if not isinstance(items, list | tuple):
        return value
    return [word for item in items for word in split_list(" ".join(_storable(str(item)).split()))]


def _filled(text: str) -> str:
    if not text:
        raise ValueError("must not be empty")
    return text


AnyCase = BeforeValidator(lambda value: value.strip().lower() if isinstance(value, str) else value)
_STORABLE = BeforeValidator(_storable)
Line = Annotated[str, Field(max_length=MAX_TITLE), _STORABLE, AfterValidator(lambda text: " ".join(text.split()))]
Title = Annotated[Line, AfterValidator(_filled)]
Paragraph = Annotated[str, Field(max_length=MAX_PARAGRAPH), _STORABLE, AfterValidator(trimmed)]
Body = Annotated[str, Field(max_length=MAX_BODY), _STORABLE, AfterValidator(trimmed)]
Words = Annotated[Sequence[Annotated[str, Field(max_length=300)]], Field(max_length=MAX_WORDS), BeforeValidator(_words)]


def store_of(caller: Caller) -> Store:
    return open_store(caller.home, caller.project, checkout_root(caller.cwd))


def binding_of(caller: Caller, store: Store) -> Binding:
    sessions = [caller.session.id, caller.session.parent] if caller.session else []
    return binding(store, caller.cwd, [session for session in sessions if session])


def may_write(caller: Caller) -> bool:
    """The `read_only` setting binds models and whatever runs on their behalf; a read-only session binds people too."""
    return not caller.read_only and not (caller.is_agent and caller.settings.memory.read_only)


def check_may_write(caller: Caller) -> None:
    if caller.read_only:
        raise Refusal(tr("This session is read-only, so memory cannot be changed.", "此会话为只读，无法修改记忆。"))
    if not may_write(caller):
        raise Refusal("Project memory is read-only (the user's setting memory.read_only).")


@contextlib.contextmanager
def changing(caller: Caller) -> Iterator[Store]:
    """The store, locked. Derived files follow at once, unless a large store or a model's session would have to wait."""
    check_may_write(caller)
    store = store_of(caller)
    with store.writing():
        yield store
    if store.size > _EXPORTED_AT_ONCE or (caller.is_agent and caller.session):
        export_later(caller, store, caller.progress)
    else:
        _export(store.shared, caller.settings.memory, caller.progress)


def export_later(caller: Caller, store: Store, tell: Callable[[str], None]) -> None:
    settings = caller.settings.memory
    store.shared.exports.schedule(lambda: _export(store.shared, settings, tell), settings.auto_export_delay_ms / 1000)


def _export(store: Store, settings: MemorySettings, tell: Callable[[str], None]) -> None:
    """A failure is told, not raised, since the change itself is saved."""
    if not store.folder.is_dir():
        return
    try:
        with store.writing():
            write_mirrors(store, settings.max_brief_chars)
            outcomes = export_skills(store) if settings.auto_export else {}
    except (Refusal, OSError) as error:
        tell(tr(f"Memory was not exported: {error}", f"记忆未能导出：{error}"))
        return
    for path in (f".dsh/skills/{name}" for name, outcome in outcomes.items() if outcome == "kept"):
        tell(f"{path}: {kept_skill()}")


def kept_skill() -> str:
    return tr(
        "left alone, since someone else wrote or edited it; delete it to get foldwork's",
        "由他人编写或修改，未作改动；删除后即可重新生成",
    )


def new_module_id(store: Store, name: str) -> str:
    """An id that is about to be written, and may become a file's name."""
    name = name.strip().lower()
    if name in store.modules or (_MODULE_ID.fullmatch(name) and name not in (PROJECT_LEVEL, BY_PATH, "readme")):
        return name
    raise BadArguments(
        tr(
            f"{name!r} cannot name a module. Use up to 64 letters, digits and . _ -",
            f"{name!r} 不能作为模块 id。请使用最多 64 个字母、数字或 . _ -",
        )
    )


def module_for_entry(store: Store, name: str) -> str | None:
    return module_id(name) and new_module_id(store, name)


def project_path(caller: Caller, path: str) -> str:
    """A scope or a module's folder, from the project's root. One that leads outside it is refused."""
    path = path.replace("\\", "/")
    for root in (checkout_root(caller.cwd), caller.project):
        if Path(path).is_relative_to(root):
            path = Path(path).relative_to(root).as_posix()
    parts = Path(path).parts
    # As in .gitignore, a leading slash may stand for the project's root.
    if ".." in parts or (Path(path).is_absolute() and not caller.project.joinpath(*parts[1:2]).exists()):
        raise BadArguments(tr(f"{path} is outside the project.", f"{path} 不在项目内。"))
    return path


def all_problems(store: Store) -> list[Problem]:
    """With those that are too slow to look for at every step."""
    return [*store.problems(), *binding_problems(store), *handoff_problems(store)]


def problem_lines(problems: Sequence[Problem], most: int = _MOST_PROBLEMS) -> list[str]:
    lines = [tr("Cannot use ", "无法使用 ") + str(problem) for problem in problems[:most]]
    if more := len(problems[most:]):
        lines.append(
            tr(f"{more} more: see `foldwork memory status`.", f"另有 {more} 个：见 `foldwork memory status`。")
        )
    return lines
