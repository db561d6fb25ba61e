import shutil

from memory.helpers import add, card, counted, put_many
from rig import foldwork

from foldwork.operations import memory
from foldwork.operations.base import Caller
from foldwork.settings.file import save_settings


def derived(project):
    files = [*project.glob(".dsh/skills/*/SKILL.md"), *project.glob(".dsh/project/[bc]*")]
    return {file.relative_to(project).as_posix(): file.read_bytes() for file in files}


def test_the_same_store_gives_the_same_bytes(person, tmp_path):
    add(person, "constraint", "Use pnpm", body="Never npm. " * 100)
    add(person, "contract", "Prices are cents", module="api")
    for name in ("api", "文档"):
        card(person, name, goal="Serve")
    ignored = shutil.ignore_patterns("skills", "brief.md", "catalog.json")
    copy = shutil.copytree(person.cwd, tmp_path / "copy", ignore=ignored)
    save_settings(tmp_path / "other", {"language": "zh"})
    names = memory.export(Caller(tmp_path / "other", copy)).skills
    assert list(names) == ["module-2687cc", "module-api", "project-contracts", "project-memory"]
    assert derived(copy) == derived(person.cwd)
    assert set(memory.export(person).skills.values()) == {"unchanged"}


def test_only_skills_that_are_still_as_we_wrote_them_are_replaced_or_removed(person):
    skills = person.cwd / ".dsh/skills"
    (skills / "project-memory").mkdir(parents=True)
    (skills / "project-memory/SKILL.md").write_text("Mine")
    add(person, "note", "A fact")
    for name in ("edited", "gone"):
        card(person, name)
    edited = skills / "module-edited/SKILL.md"
    edited.write_text(text := edited.read_text().replace("Stored", "My"))
    (person.cwd / ".dsh/project/modules/gone.md").unlink()
    assert memory.export(person).skills == {"module-edited": "kept", "module-gone": "removed", "project-memory": "kept"}
    assert ((skills / "project-memory/SKILL.md").read_text(), edited.read_text()) == ("Mine", text)
    assert not (skills / "module-gone").exists()


def test_targets_dry_runs_and_switching_it_off(person):
    save_settings(person.home, {"memory.auto_export": False})
    add(person, "contract", "Prices are cents")
    card(person, "api")
    card(person, "web")
    assert memory.export(person, "modules", dry_run=True).skills == {"module-api": "written", "module-web": "written"}
    assert not (person.cwd / ".dsh/skills").exists()
    memory.export(person, "contracts")
    memory.export(person, module="web")
    assert sorted(path.name for path in (person.cwd / ".dsh/skills").iterdir()) == ["module-web", "project-contracts"]


def test_a_command_on_a_large_store_exports_before_it_exits(person):
    put_many(person.cwd, 600)
    foldwork("memory", "add", "constraint", "Use pnpm", "--home", person.home, cwd=person.cwd)
    skill = (person.cwd / ".dsh/skills/project-memory/SKILL.md").read_text()
    assert "Use pnpm" in skill
    assert skill.count("Filler") + counted(skill, "more") == 600
