"""Edits to the pool's files while a claim runs."""

import pytest
from backlog.projects import feature


@pytest.fixture
def picked(plain):
    plain.add("Claimed", acceptance="Strict")
    plain.add("Blocked")
    plain.block("T-002", "Needs a key")
    return plain.pick()


@pytest.mark.parametrize(
    ("old", "new", "named"),
    [
        ("| in progress |", "| done |", "T-001 in progress → done"),
        ("Acceptance: Strict", "Acceptance: Strict; Allow: check-skipped", "T-001 changed"),
        ("| T-001 | Claimed | — | in progress | — | Acceptance: Strict |\n", "", "T-001 removed"),
        ("| T-002 | open |", "| T-002 | cleared |", "H-001 changed"),
    ],
)
def test_an_act_without_a_record_is_reported_and_not_taken(plain, picked, old, new, named):
    before = plain.board.read_text()
    plain.edit_board(old, new)
    edited = plain.board.read_text()

    assert named in plain.status().reported[0]

    assert plain.board.read_text() == before
    assert [copy.read_text() for copy in plain.board.parent.glob("auto/not-taken/*")] == [edited]


def test_a_forged_archive_entry_or_answer_keeps_the_delivery_from_passing(plain, picked):
    plain.board.with_name("dev-progress.md").write_text("### T-001 Claimed\n")
    plain.board.with_name("inbox").joinpath("a.md").write_text("---\ntype: decision\nref: T-002\n---\nGo ahead")
    assert plain.hand_in(picked, feature("double")).verdict == "review"
    assert plain.states() == {"T-001": "review", "T-002": "blocked"} and len(plain.status().reported) == 2


def test_planning_by_hand_and_the_requesters_commands_go_on_during_a_manual_claim(plain, picked):
    plain.edit_board("# Backlog", "# Our backlog")
    plain.edit_board("| — | none | | | | |", "| | Typed |")
    plain.inbox("Here it is", type="decision", ref="H-001")
    assert plain.hand_in(picked, feature("double")).verdict == "pass"
    assert plain.states() == {"T-001": "passed", "T-002": "pending", "T-003": "pending"}
    assert plain.board.read_text().startswith("# Our backlog") and plain.status().reported == []


def test_with_no_claim_a_hand_edit_is_simply_taken(plain):
    plain.add("First")
    plain.add("Second", deps=["T-001"])
    plain.edit_board("| pending |", "| done |")
    assert (plain.status().next.id, plain.status().reported) == ("T-002", [])


def test_rejecting_by_hand_recalls_dependants_too(plain):
    plain.configure(acceptance={"test_command": None})
    plain.write({"test_calc.py": None})
    plain.add("First", check="true")
    plain.add("Second", check="true", deps=["T-001"])
    plain.deliver("T-001", {"a": "a"})
    plain.deliver("T-002", {"b": "b"})
    plain.edit_board("| — | awaiting verification |", "| — | rejected |")
    assert plain.states() == {"T-001": "rejected", "T-002": "review"}


def test_done_by_hand_brings_back_held_work_but_not_work_that_failed(plain):
    for title in ("Held", "Failed", "Next"):
        plain.add(title)
    plain.deliver("T-001", feature("double"), RESULT="GATE_PENDING_REVIEW")
    plain.deliver("T-002", {"half.py": "Half done"}, RESULT="BLOCKED", BLOCKER="Stuck")
    plain.edit_board("| — | awaiting verification |", "| — | done |")
    plain.edit_board("| — | blocked |", "| — | done |")
    plain.confirm("T-002")
    plain.pick()
    assert "double.py" in plain.files() and "half.py" not in plain.files()
