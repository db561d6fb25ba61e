"""Whose commits and whose uncommitted files."""

import subprocess

import pytest
from backlog.projects import BROKEN_CALC, CALC, feature

from foldwork.errors import Refusal

pytestmark = pytest.mark.needs("git")


@pytest.fixture(autouse=True)
def _item(repo):
    repo.add("The item")


def test_someone_elses_commit_stops_acceptance_and_survives_parking(repo):
    picked = repo.pick()
    repo.write({"calc.py": BROKEN_CALC})
    repo.commit("T-001: work", "calc.py")
    repo.write({"theirs.txt": "Theirs.\n"})
    repo.commit("For T-0011", "theirs.txt")
    with pytest.raises(Refusal, match=r"someone else's: \w+ For T-0011"):
        repo.accept(rollback=True)
    assert (repo.status().claim.attempt, repo.files()["calc.py"]) == (1, BROKEN_CALC)

    assert repo.loop("resume").base == picked.base
    assert repo.accept(rollback=True).ending == "failed"

    assert (repo.files()["calc.py"], repo.files()["theirs.txt"]) == (CALC, "Theirs.\n")
    assert "For T-0011" in repo.git("log", "--format=%s") and repo.git("status", "--porcelain") == ""
    repo.restore("T-001")
    assert repo.files()["calc.py"] == BROKEN_CALC


def test_only_what_is_committed_is_judged(repo):
    picked = repo.pick()
    repo.write({"calc.py": "from helper import add\n"})
    repo.commit("T-001: work", "calc.py")
    repo.write({"helper.py": CALC})
    assert repo.hand_in(picked, {}).verdict == "fail"
    repo.commit("T-001: the helper", "helper.py")
    repo.write({"helper.py": "The user is typing here"})
    assert repo.hand_in(picked, {}).verdict == "pass"


def test_parking_keeps_the_users_staged_unstaged_and_untracked_work(repo):
    repo.write({"README": "Staged.\n"})
    repo.git("add", "README")
    repo.write({"README": "Staged, then edited.\n", "notes 笔记*.txt": "Untracked.\n"})
    files, status = repo.files(), repo.git("status", "--porcelain")
    picked = repo.pick()
    assert "README\nnotes 笔记*.txt" in picked.instructions

    repo.hand_in(picked, feature("double"), RESULT="GATE_PENDING_REVIEW")

    assert (repo.files(), repo.git("status", "--porcelain"), repo.git("show", ":README")) == (files, status, "Staged.")
    repo.confirm("T-001")
    assert (repo.files(), repo.git("status", "--porcelain")) == (files | feature("double"), status)


@pytest.mark.parametrize(
    ("commands", "kind"),
    [
        ([("add", "-A"), ("commit", "-m", "T-001: everything")], "users-work-committed"),
        ([("checkout", "."), ("clean", "-fdx")], "users-work-changed"),
    ],
)
def test_work_of_the_users_that_a_worker_sweeps_up_or_wipes_comes_back(repo, commands, kind):
    repo.write({"README": "Mine.\n", "mine.txt": "Mine too.\n"})
    files, picked = repo.files(), repo.pick()
    for command in commands:
        repo.git(*command)
    repo.write(feature("double"))
    repo.commit(f"{picked.id}: work", *feature("double"))

    repo.accept(rollback=True)

    assert kind in repo.kinds("T-001")
    assert (repo.files(), repo.git("log", "--format=%s")) == (files, "Start")


def test_a_board_that_is_committed_is_no_part_of_a_delivery(repo):
    repo.git("add", "-f", ".dsh/tasks/backlog.md")
    repo.git("commit", "-m", "Share the board")
    repo.pick()
    repo.write(feature("double"))
    repo.git("add", "-A")
    repo.git("commit", "-m", "T-001: everything")
    assert repo.audit().delivery.changed_files == ["double.py", "test_double.py"]
    repo.loop("requeue")
    repo.add("Later")

    repo.restore("T-001")

    assert repo.states() == {"T-001": "pending", "T-002": "pending"} and "double.py" in repo.files()


def test_another_branch_is_never_touched(repo):
    repo.pick()
    repo.git("switch", "-c", "elsewhere")
    repo.write(feature("double"))
    repo.commit("T-001: work", "double.py")
    with pytest.raises(Refusal, match="no longer builds on the base"):
        repo.accept()
    repo.loop("requeue")
    assert repo.files().keys() >= feature("double").keys() and repo.states() == {"T-001": "pending"}


def test_modes_links_and_binary_files_are_parked_and_restored(repo):
    repo.pick()
    (repo.root / "calc.py").chmod(0o755)
    (repo.root / "link").symlink_to("README")
    (repo.root / "image").write_bytes(b"\0\xff")
    repo.git("add", "-A")
    repo.git("commit", "-m", "T-001: work")
    repo.loop("requeue")
    assert repo.git("status", "--porcelain") == "" and not (repo.root / "link").is_symlink()
    repo.git("commit", "--allow-empty", "-m", "Later")
    repo.restore("T-001")
    assert repo.git("diff", "--stat", repo.git("for-each-ref", "--format=%(refname)", "refs/foldwork/parked")) == ""


def test_a_lock_that_a_killed_git_left_is_cleared_but_not_while_git_runs(repo):
    repo.pick()
    repo.write({"calc.py": BROKEN_CALC, ".git/index.lock": ""})
    with subprocess.Popen(["git", "cat-file", "--batch"], cwd=repo.root, stdin=subprocess.PIPE):  # noqa: SIM117
        with pytest.raises(Refusal, match=r"index\.lock"):
            repo.loop("requeue")
    repo.pick()
    assert repo.files()["calc.py"] == CALC


def test_no_hook_of_the_repository_is_run(repo):
    for name in ("reference-transaction", "post-merge", "post-checkout", "post-index-change"):
        (hook := repo.root / ".git/hooks" / name).write_text(f"#!/bin/sh\ntouch {repo.home}/ran\n")
        hook.chmod(0o755)
    repo.pick()
    repo.write({"calc.py": BROKEN_CALC})
    repo.loop("requeue")
    repo.restore("T-001")
    assert not (repo.home / "ran").exists()
