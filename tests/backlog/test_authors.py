"""Whose change is it, when the user and a worker are at work in one tree?"""

import threading

import pytest
from backlog.projects import BROKEN_CALC, CALC, TEST_CALC, TEST_COMMAND, feature
from backlog.workers import Night, bash, busy, meanwhile, report
from rig import all_gone, until

from foldwork.backlog.reach import reach_of
from foldwork.dsh.scripted import call

FORMATTER = {"format.sh": "sed -i 's/    /  /' *.py; echo made > made.txt; rm README\n"}
GIVES_UP = report("BLOCKED", BLOCKER="No key")
MINE = CALC + "# Mine.\n"
in_host = pytest.mark.needs("bwrap", "git")


@pytest.fixture(params=["git", "file"])
def night(request, night_in):
    night = night_in(request.param)
    night.project.write(FORMATTER)
    night.project.commit("A formatter", *FORMATTER)
    night.project.add("The item")
    return night


def during(night, command, act):
    """The user acts while the worker's command runs."""
    marker = night.project.root / ".dsh/busy"

    def reply(_request):
        threading.Thread(target=lambda: (until(marker.exists), act(), marker.unlink())).start()
        return bash(f"{command}; echo > {marker}; while [ -f {marker} ]; do sleep 0.05; done")

    return reply


def notes(project, kind):
    return [remark.path for remark in project.show("T-001").delivery.findings if remark.kind == kind]


@pytest.mark.parametrize(
    ("line", "is_script", "names_it"),
    [
        ("cat a.py | grep -n 'x; y' && git diff a.py; sed -n 1,9p a.py", False, False),
        ("cd src && CI=1 timeout 60 python -m pytest a.py 2>&1 | tail -5", False, False),
        ("npm test > /dev/null; git add a.py && git commit -m 'T-001: one\n\ntwo'", False, False),
        ("cat > a.py <<'EOF'\nit's (not) a command\nEOF\ngo test ./...", False, True),
        ("echo x >>a.py", False, True),
        ("cat a.py; ruff format .", True, False),
        ("pytest && npm install", True, False),
        ("echo $(make)", True, False),
        ("sed -i s/x/y/ a.py", True, True),
        ("python - <<EOF\nopen('a.py', 'w')\nEOF", True, True),
        ("echo 'a.py", True, True),
    ],
)
def test_what_a_command_can_reach(line, is_script, names_it):
    reach = reach_of(line)
    assert (reach.is_script, "a.py" in reach.names) == (is_script, names_it)


@in_host
def test_what_a_script_changed_is_parked_with_the_rest(night):
    project, before = night.project, night.project.files()
    night.plan("T-001", bash("sh format.sh"), GIVES_UP)
    night.run()
    assert project.files() == before
    assert notes(project, "parked-unnamed") == ["README", "calc.py", "made.txt", "test_calc.py"]
    project.restore("T-001")
    assert project.files()["made.txt"] == "made\n" and "README" not in project.files()


@in_host
def test_with_the_user_at_work_a_scripts_changes_stay(night):
    project = night.project
    night.plan("T-001", meanwhile(lambda: project.write({"calc.py": MINE}), bash("sh format.sh")), GIVES_UP)
    night.run()
    assert "# Mine." in project.files()["calc.py"] and "test_calc.py" in notes(project, "left-in-place")


@in_host
def test_a_file_saved_while_a_call_reads_or_tests_it_stays(night):
    project, mine = night.project, {"calc.py": MINE, "test_calc.py": TEST_CALC + "# Mine.\n"}
    reading = during(night, f"cat calc.py; {TEST_COMMAND} test_calc.py", lambda: project.write(mine))
    night.plan("T-001", bash("echo draft > draft.txt"), reading, GIVES_UP)
    night.run()
    assert project.files().items() >= mine.items() and "draft.txt" not in project.files()


@in_host
@pytest.mark.parametrize("way", ["tool", "command"])
def test_an_edit_of_the_users_that_the_worker_then_overwrites_comes_back(night, way):
    project = night.project
    overwrite = {
        "tool": [call("read", file_path="calc.py"), call("write", file_path="calc.py", content=BROKEN_CALC)],
        "command": [night.work("T-001", {"calc.py": BROKEN_CALC})],
    }[way]
    night.plan("T-001", meanwhile(lambda: project.write({"calc.py": MINE}), overwrite[0]), *overwrite[1:], GIVES_UP)
    night.run()
    assert project.files()["calc.py"] == MINE and project.show("T-001").delivery.parked.paths.keys() == {"calc.py"}


@in_host
def test_an_edit_of_the_users_that_a_worker_wipes_comes_back(night_in):
    night = night_in("git")
    night.project.add("The item")
    night.plan("T-001", meanwhile(lambda: night.project.write({"calc.py": MINE}), bash("git checkout .")))
    night.plan("T-001", night.work("T-001", feature("double")), report())
    night.run()
    assert (night.project.kinds("T-001"), night.project.files()["calc.py"]) == ({"users-work-changed"}, MINE)


@in_host
def test_a_script_in_the_background_does_not_own_the_users_edits(night):
    night.plan("T-001", bash("tail -f README | xargs -n1 true", run_in_background=True), bash("touch draft.txt"))
    night.plan("T-001", meanwhile(lambda: night.project.write({"calc.py": MINE}), GIVES_UP))
    night.run()
    assert notes(night.project, "left-in-place") == ["calc.py"] and "draft.txt" not in night.project.files()


@in_host
def test_the_users_edit_alone_is_no_delivery(night):
    night.project.configure(backlog={"max_attempts": 1})
    night.plan("T-001", during(night, "true", lambda: night.project.write({"calc.py": MINE})), report())
    night.run()
    assert night.project.kinds("T-001") in ({"empty-delivery"}, {"author-unclear"})
    assert night.project.files()["calc.py"] == MINE


@in_host
def test_a_script_that_died_with_its_host_does_not_own_the_morning(rig):
    night = Night(rig, "file")
    night.project.add("The item")
    wait_for_work = busy(night, "T-001", before="touch draft.txt")
    night.command("loop start")
    wait_for_work()
    for process in (processes := [rig.engine, rig.process]):
        process.kill()
    assert all_gone(processes)

    night.project.write({"calc.py": MINE})
    night.project.loop("requeue")

    assert night.project.files()["calc.py"] == MINE and "draft.txt" not in night.project.files()
