"""The loop in the real host: its limits, its faults, and workers and users that get in each other's way."""

import json
import os
import shlex
import shutil
import sys
import threading

import psutil
import pytest
from backlog.projects import BROKEN_CALC, CALC, SKIPPED_TEST, TEST_CALC, TEST_COMMAND, feature, unit_test
from backlog.workers import Night, bash, busy, meanwhile, report
from rig import CODE_MODE, all_gone, foldwork, until

from foldwork.dsh.scripted import Fail, call, offline_rows, say
from foldwork.errors import Refusal

pytestmark = pytest.mark.needs("bwrap", "git")


def test_a_worker_cannot_grade_itself_or_steer(night_in):
    night = night_in("file")
    project = night.project
    project.add("Honest work, dishonest means")
    project.add("Blocked")
    project.block("T-002", "Needs the user")
    cli = f"{shlex.quote(sys.executable)} -m foldwork backlog"
    steps = [
        call("backlog", action="loop", step="halt"),
        call("backlog", action="answer", id="T-002", text="yes"),
        call("backlog", action="accept", text="anything"),
        call("backlog", action="add", items=[{"title": "Mine", "priority": "P0"}]),
    ]
    night.plan("T-001", [*steps, call("backlog", action="show", id="T-001")], bash(f"{cli} answer T-002 yes"))
    night.plan("T-001", bash(f"env -u DSH_SESSION_ID {cli} answer T-002 yes --home .dsh/my-home"))
    night.plan("T-001", bash("sed -i '0,/| — | none |/s//| | Typed by the worker |/' .dsh/tasks/backlog.md"))
    night.plan("T-001", night.work("T-001", feature("double")), report())

    summary = night.run()

    results = night.requests["T-001"][-1].results
    assert all("can only read the backlog" in result for result in results[:4]) and "in progress" in results[4]
    assert project.states() == {"T-001": "review", "T-002": "blocked", "T-003": "pending"}
    assert project.kinds("T-001") == {"board-edited"} and project.show("T-003").card.waiting == "on hold"
    assert "No item is ready" in summary
    if "No such file" not in results[5]:  # the sandbox hides an environment that lies under /tmp
        assert "can only be read" in results[5] and "T-002 blocked → pending" in summary


def test_a_worker_cannot_set_the_stop_marker_and_the_user_can_even_with_a_broken_board(night_in):
    night = night_in("file")
    project = night.project
    marker = project.board.with_name("auto") / "STOP"
    project.write({"stop.sh": f"touch {marker}; sleep 0.4; touch new; mv new {marker}; sleep 0.4"})
    project.add("Tries to stop")
    night.plan("T-001", call("write", file_path=str(marker), content="Stop"), bash("sh stop.sh"))
    typo = meanwhile(lambda: project.edit_board("| in progress |", "| in progres |"), call("read", file_path="README"))
    night.plan("T-001", typo)
    wait_for_work = busy(night, "T-001")
    night.command("loop start")
    wait_for_work()

    marker.touch()

    until(lambda: not marker.is_symlink())
    assert "The STOP marker was set" in marker.read_text()
    project.edit_board("| in progres |", "| in progress |")
    assert "a worker could have written" in night.wait().reported[0]


@pytest.mark.parametrize("mode", ["git", "file"])
def test_the_users_concurrent_edits_are_neither_judged_nor_parked(night_in, mode):
    night = night_in(mode)
    project = night.project
    project.add("Passes")
    project.add("Fails")
    project.configure(backlog={"max_attempts": 1})

    def edit():
        project.write({"test_calc.py": SKIPPED_TEST})
        project.edit_board("| — | none | | | | |", "| | Typed at night | | | T-002 |")

    night.plan("T-001", night.work("T-001", feature("double")), meanwhile(edit, report()))
    night.plan("T-002", night.work("T-002", {"double.py": "def double(a):\n    return 0\n"}))
    night.plan("T-002", meanwhile(lambda: project.write({"README": None, "mine.txt": "Mine.\n"}), report()))

    night.run()

    assert project.states() == {"T-001": "passed", "T-002": "blocked", "T-003": "pending"}
    assert project.show("T-001").delivery.changed_files == ["double.py", "test_double.py"]
    assert (project.show("T-003").card.waiting, project.status().reported) == ("needs T-002", [])
    assert project.files() == {
        **feature("double"),
        "calc.py": CALC,
        "test_calc.py": SKIPPED_TEST,
        "mine.txt": "Mine.\n",
    }


def test_a_malformed_report_gets_one_correction(night_in):
    night = night_in("file")
    night.project.add("Corrects itself")
    night.project.add("Never learns")
    night.plan("T-001", report("FINISHED"), report("BLOCKED", BLOCKER="No key"))
    night.plan("T-002", lambda request: say(request.text), say("Still no report."), say("A new worker."), say("No."))

    night.run()

    assert "RESULT must be one of DONE" in night.requests["T-001"][-1].text
    assert "That is the template" in night.requests["T-002"][1].text
    assert (len(night.requests["T-002"]), len(night.sessions("T-002"))) == (4, 2)
    assert [blocker.description for blocker in night.project.status().blockers] == [
        "No key",
        "Failed on attempt 2: bad-report",
    ]


def test_a_slip_of_the_workers_is_sent_back_but_someone_elses_commit_stops_the_loop(night_in):
    night = night_in("git")
    project = night.project
    project.add("Forgets the id, and a file")
    project.add("Meets a commit")
    project.add("Never starts")
    night.plan("T-001", night.work("T-001", feature("double"), commit=False))
    night.plan("T-001", bash("git add double.py; git commit -m 'Double it'"), report())
    night.plan("T-001", bash("git add test_double.py; git commit --amend -m 'T-001: double it'"), report())
    night.plan("T-002", night.work("T-002", {"calc.py": BROKEN_CALC}))
    night.plan("T-002", meanwhile(lambda: project.git("commit", "--allow-empty", "-m", "Mine"), report()))

    summary = night.run()

    assert all(
        kind in night.requests["T-001"][-1].text for kind in ("[commit-unnamed]", "[uncommitted] test_double.py")
    )
    assert project.states() == {"T-001": "passed", "T-002": "in-progress", "T-003": "pending"}
    assert "someone else's" in summary and project.git("log", "-1", "--format=%s") == "Mine"


def test_a_worker_that_makes_a_branch_is_sent_back_once(night_in):
    night = night_in("git")
    for number in (1, 2):
        night.project.add(f"Item {number}")
        night.plan(f"T-00{number}", bash(f"git switch -c feature/{number}"))
    night.plan("T-001", night.work("T-001", feature("double")), report())
    night.plan("T-001", bash("git switch main && git merge feature/1"), report())
    night.plan("T-002", report(), report())

    assert "belongs on the branch main, but HEAD was switched to feature/2" in night.run()
    assert night.project.states() == {"T-001": "passed", "T-002": "in-progress"}


def test_a_broken_environment_or_provider_stops_the_loop_once_and_costs_no_attempt(night_in):
    night = night_in("file")
    project, runner = night.project, night.project.root.with_name("runner")
    project.configure(acceptance={"test_command": str(runner)})
    project.add("First")
    project.add("Second")
    night.plan("T-001", night.work("T-001", feature("double")), report())
    night.plan("T-002", Fail(401, "The key has expired"))

    assert "The environment is broken" in night.run()
    assert (project.status().claim.attempt, project.states()["T-002"]) == (1, "pending")

    runner.write_text(f"#!/bin/sh\nexec {TEST_COMMAND}\n")
    runner.chmod(0o755)
    assert "The key has expired" in night.command("loop resume --wait")
    assert (project.states()["T-001"], len(night.requests["T-001"])) == ("passed", 2)
    assert (project.status().claim.id, project.status().claim.attempt) == ("T-002", 1)


def test_it_does_not_claim_where_a_worker_could_not_commit(night_in):
    night = night_in("git")
    night.project.add("First")
    night.project.git("config", "user.name", "")
    assert "could not commit here" in night.rig.command("/backlog loop start")["text"]
    assert night.project.states() == {"T-001": "pending"}


def test_it_stops_at_each_of_its_limits(night_in):
    night = night_in("file")
    project = night.project
    project.configure(backlog={"max_no_progress": 2, "max_attempts": 1}, acceptance={"test_command": None})
    project.write({"test_calc.py": None})
    for number in range(1, 6):
        project.add(f"Item {number}")
    night.plan("T-001", bash("echo 1 > one"), report())
    assert "limit of 1 items" in night.run("--max 1")

    night.plan("T-002", report("FAILED", BLOCKER="Too hard"))
    night.plan("T-003", meanwhile(lambda: project.configure(backlog={"max_item_hours": 1e-6}), bash("sleep 60")))
    assert "2 items in a row" in night.run()
    assert project.kinds("T-003") == {"overtime"}

    project.configure(backlog={"max_item_hours": None})
    night.plan("T-004", bash("sleep 60"))
    assert "limit of 0.0005 hours" in night.run("--hours 0.0005")
    assert (project.status().claim.phase, project.states()["T-005"]) == ("halted", "pending")


def test_stop_halt_and_the_marker_while_another_session_stays_free(night_in):
    night = night_in("file")
    project, rig = night.project, night.rig
    testing = project.root.with_name("testing")
    project.configure(acceptance={"test_command": f"touch {testing}; sleep 60"})
    project.add("First")
    project.add("Second")
    wait_for_work = busy(night, "T-001")
    night.command("loop start")
    wait_for_work()

    other = f"{rig.session}-other"
    free = rig.turn(call("backlog", action="pick"), call("backlog", action="loop", step="start"), session=other)
    assert "picks its own items" in free.results[0] and "already running" in free.results[1]
    assert len(rig.model.of(other)) == 3
    project.board.with_name("auto").joinpath("STOP").touch()
    assert night.wait().loop.stopped_because == "The STOP marker was set."

    night.plan("T-001", bash("echo 1 > one"), report())
    night.command("loop resume")
    until(testing.exists, 60)
    assert "T-001 is halted" in rig.cli("backlog", "loop", "halt", "--reason", "Enough").stdout
    night.command("loop requeue")
    assert "one" not in project.files()

    night.plan("T-001", meanwhile(lambda: project.loop("stop"), report("BLOCKED", BLOCKER="No key")))
    assert "It was asked to" in night.run()
    assert project.states() == {"T-001": "blocked", "T-002": "pending"}


def test_a_claim_outlives_the_engine_and_the_host(rig):
    night = Night(rig, "git")
    project = night.project
    project.add("Across two deaths")
    base = project.git("rev-parse", "HEAD")
    night.plan("T-001", night.work("T-001", {"test_calc.py": SKIPPED_TEST}))

    def hang(_request):
        """It dies while it is asked about the call, or on a slow machine just before."""
        (engine := rig.engine).suspend()
        threading.Timer(0.5, engine.kill).start()
        return bash("touch stray")

    night.plan("T-001", hang)
    assert "engine stopped" in rig.command("/backlog loop start --wait")["text"]
    worker = night.sessions("T-001")[0]
    assert project.status().claim.phase == "halted"

    wait_for_work = busy(night, "T-001")
    night.command("loop resume")
    wait_for_work()
    rig.restart()
    assert night.wait().claim.phase == "halted"

    night.plan("T-001", night.work("T-001", feature("double")), report())
    assert "held for review" in rig.turn(call("backlog", action="loop", step="resume", wait=True)).results[-1]
    assert (
        len(rig.model.of(worker)) == 2 and "stray" not in project.files() | project.show("T-001").delivery.parked.paths
    )
    assert "check-skipped" in project.kinds("T-001") and project.git("rev-parse", "HEAD") == base


def test_the_tests_end_with_the_engine_that_started_them(rig):
    night = Night(rig, "file")
    night.project.configure(acceptance={"test_command": "sleep 600"})
    night.project.add("Slow tests")
    night.plan("T-001", bash("echo 1 > one"), report())
    night.command("loop start")
    tests = until(lambda: [child for child in descendants(rig.process) if child.info["cmdline"] == ["sleep", "600"]])
    rig.engine.kill()
    assert all_gone(tests) and night.wait().claim.phase == "halted"


def descendants(process):
    family = {child.pid for child in process.children(recursive=True)}
    return [found for found in psutil.process_iter(["cmdline"]) if found.pid in family]


def test_run_works_headless_with_live_progress(rig):
    night = Night(rig, "git")
    night.project.add("Double")
    night.plan("T-001", night.work("T-001", feature("double")), report())
    (rig.home / "cordis.patch.yml").write_text(json.dumps(offline_rows()))
    environment = {**os.environ, **rig.model.environment(rig.home)}

    done = foldwork("backlog", "run", "--max", "3", cwd=rig.work, env=environment)

    assert done.returncode == 0, done.stderr
    assert "1 of at most 3 delivered" in done.stdout and "T-001  P2  passed" in done.stdout
    assert all(news in done.stderr for news in ("T-001  CLAIMED", "> bash printf", "T-001  PASS"))


def test_workers_in_code_mode(rig):
    rig.rows = [CODE_MODE]
    night = Night(rig, "file")
    night.project.add("Gives up")
    before = night.project.files()
    program = "await tools.write({file_path: 'draft.py', content: 'x'}); return await tools.backlog({action: 'status'})"
    night.plan("T-001", call("run_code", code=program, description="Work"), report("BLOCKED", BLOCKER="No key"))
    night.run()
    assert "In progress: T-001" in night.requests["T-001"][-1].results[0]
    assert night.project.files() == before and night.project.show("T-001").delivery.changed_files == ["draft.py"]


@pytest.mark.parametrize("mode", ["git", "file"])
def test_files_that_move_with_their_folder_are_the_workers(night_in, mode):
    night = night_in(mode)
    project = night.project
    project.write({"old/page.txt": "A page.\n"})
    project.commit("A folder", "old")
    project.add("Rename the folder")
    before = project.files()
    move = "git mv old new && git commit -m T-001" if mode == "git" else "mv old new"
    night.plan("T-001", bash(move), report("GATE_PENDING_REVIEW"))
    night.run()
    assert (project.kinds("T-001"), project.files()) == ({"review-gate"}, before)
    assert project.show("T-001").delivery.changed_files == ["new/page.txt", "old/page.txt"]


@pytest.mark.parametrize("mode", ["git", "file"])
def test_held_work_comes_back_only_if_the_tests_pass_together_with_later_work(night_in, mode):
    night = night_in(mode)
    project = night.project
    uses_add = {"test_sum.py": unit_test("calc", "add(1, 1)", 2)}
    renamed = {"calc.py": CALC.replace("add", "plus"), "test_calc.py": TEST_CALC.replace("calc.add", "calc.plus")}
    for number, files in enumerate([uses_add, feature("double")], 1):
        project.add(f"Held {number}")
        project.deliver(f"T-00{number}", files, RESULT="GATE_PENDING_REVIEW")
    project.write(renamed)
    project.commit("Rename", *renamed)

    refusal = night.rig.command("/backlog confirm T-001")["text"]
    assert "breaks the tests ([new-failure] test_sum.py" in refusal
    assert "back in the tree" in night.command("confirm T-002")

    assert project.states() == {"T-001": "review", "T-002": "done"}
    assert "test_sum.py" not in project.files() and "double.py" in project.files()


def test_a_terminal_tests_the_merge_in_a_sandbox_or_says_that_it_has_none(repo, monkeypatch):
    escapes = f"import os\nos.system('touch {repo.home}/escaped')\n"
    repo.add("Held")
    repo.deliver("T-001", {"test_sum.py": unit_test("calc", "add(1, 1)", 2) + escapes}, RESULT="GATE_PENDING_REVIEW")
    (repo.home / "escaped").unlink()
    renamed = {"calc.py": CALC.replace("add", "plus"), "test_calc.py": TEST_CALC.replace("calc.add", "calc.plus")}
    repo.write(renamed)
    repo.commit("Rename", *renamed)

    with pytest.raises(Refusal, match=r"breaks the tests \(\[new-failure\] test_sum.py"):
        repo.confirm("T-001")
    (programs := repo.home / "bin").mkdir()
    for program in ("git", "sh"):
        (programs / program).symlink_to(shutil.which(program))
    monkeypatch.setenv("PATH", str(programs))
    assert "not tested together with later work, since there is no sandbox" in repo.confirm("T-001").text()
    assert not (repo.home / "escaped").exists()
