"""One unattended run in the real host, and the morning after."""

import re

import pytest
from backlog.projects import BROKEN_CALC, CALC, SKIPPED_TEST, TEST_CALC, feature, unit_test
from backlog.workers import Night, bash, report
from rig import until

from foldwork.dsh.scripted import call

pytestmark = pytest.mark.needs("bwrap", "git")

QUADRUPLE = {
    "quadruple.py": "from double import double\n\n\ndef quadruple(a):\n    return double(double(a))\n",
    "test_quadruple.py": unit_test("quadruple", "quadruple(3)", 12),
}


@pytest.mark.parametrize("mode", ["git", "file"])
def test_six_items_and_the_morning_after(night_in, mode):
    night: Night = night_in(mode)
    project, rig = night.project, night.rig
    project.write({"README": "The user's unfinished edit.\n"})
    items = [
        {"title": "Quadruple", "deps": ["Double"]},
        {"title": "Double", "acceptance": "double(21) is 42"},
        {"title": "Triple"},
        {"title": "Speed up the tests"},
        {"title": "Round results"},
        {"title": "Tenfold"},
    ]
    assert rig.cli("memory", "add", "constraint", "Use only the standard library").returncode == 0
    double = feature("double")
    night.plan("T-001", night.work("T-001", QUADRUPLE), report())
    night.plan("T-002", call("write", file_path="double.py", content=double["double.py"]))
    night.plan("T-002", night.work("T-002", double), report(DERIVED="- [P0] Double strings | Files double.py"))
    night.plan("T-003", night.work("T-003", {**feature("triple", 3), "calc.py": BROKEN_CALC}), report())
    night.plan("T-003", night.work("T-003", {"calc.py": CALC}), report())
    night.plan("T-004", night.work("T-004", {"test_calc.py": SKIPPED_TEST}), report(TEST_CHANGES="仅新增 Only added"))
    night.plan("T-005", night.work("T-005", {"rounding.py": "DIGITS = 0\n"}, commit=False))
    night.plan("T-005", report("NEEDS_DECISION", DECISION="How many digits? / two / none"))
    tenfold, seen_by_p0 = feature("tenfold", 10), {}

    def raise_the_alarm(_request):
        project.add("Production is down", priority="P0")
        return bash("sleep 60")

    def mend_production(_request):
        seen_by_p0.update(project.files())
        return night.work("T-008", feature("hotfix"))

    night.plan("T-006", night.work("T-006", {"tenfold.py": tenfold["tenfold.py"]}), raise_the_alarm)
    night.plan("T-006", night.work("T-006", {"test_tenfold.py": tenfold["test_tenfold.py"]}), report())
    night.plan("T-008", mend_production, report())

    started = rig.turn(call("backlog", action="add", items=items), call("backlog", action="loop", step="start"))
    assert "The loop is running" in started.results[-1]
    overview, main_requests = night.wait(), len(rig.requests)

    assert project.states() == {
        **dict.fromkeys(["T-001", "T-002", "T-003", "T-006", "T-008"], "passed"),
        "T-004": "review",
        "T-005": "decision",
        "T-007": "pending",
    }, overview.text()
    assert (overview.loop.delivered, overview.loop.stopped_because, main_requests) == (6, "No item is ready.", 3)
    log = (project.board.parent / "auto/run.log").read_text()
    assert re.findall(r"T-00(\d) \| CLAIMED", log) == list("21345686")

    prompt = night.requests["T-002"][0].text
    assert "double(21) is 42" in prompt and "Use only the standard library" in prompt and "Quadruple" not in prompt
    assert len(night.sessions("T-003")) == 1 and "[new-failure] test_calc.py" in night.requests["T-003"][-1].text
    assert night.requests["T-003"][-1].extends(night.requests["T-003"][0])
    assert project.kinds("T-004") >= {"check-skipped"}
    derived = project.show("T-007").card
    assert (derived.priority, derived.waiting) == ("P2", "on hold")
    assert "tenfold.py" not in seen_by_p0 and len(night.sessions("T-006")) == 2
    assert project.show("T-006").delivery.changed_files == ["tenfold.py", "test_tenfold.py"]
    delivered = {**double, **QUADRUPLE, **feature("triple", 3), **feature("hotfix"), **tenfold}
    untouched = {"calc.py": CALC, "test_calc.py": TEST_CALC, "README": "The user's unfinished edit.\n"}
    assert project.files() == delivered | untouched
    until(lambda: "How many digits?" in rig.stderr)

    morning = rig.turn(call("backlog", action="confirm", id="T-003", text="Looks right"), prompt="Confirm T-003.")
    assert "The backlog loop has stopped" in morning.text and "T-004" in morning.text
    night.command("confirm T-004")
    assert project.files()["test_calc.py"] == SKIPPED_TEST
    assert "Back to review: T-001" in night.command('reject T-002 "It must take floats"')
    night.command("answer T-005 two")

    board, archive = project.board.read_text(), (project.board.parent / "dev-progress.md").read_text()
    assert re.findall(r"^\| (T-\d+) \|.*?\|.*?\| (.*?) \|", board, re.MULTILINE) == [
        ("T-008", "awaiting verification"),
        ("T-001", "awaiting verification"),
        ("T-002", "rejected"),
        ("T-005", "pending"),
        ("T-006", "awaiting verification"),
        ("T-007", "pending"),
    ]
    assert project.states()["T-001"] == "review"
    assert re.search(
        r"Items archived: 2\s+## \d{4}-\d\d\s+### T-003 Triple.*Looks right.*### T-004", archive, re.DOTALL
    )

    picked = night.command("pick T-005")
    assert "How many digits? two / none → two" in picked and project.files()["rounding.py"] == "DIGITS = 0\n"
