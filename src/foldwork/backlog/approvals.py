"""Confirming a delivery, or clearing its review. One that is parked comes back into the tree first."""

import functools
from typing import Literal

from foldwork.backlog import judging, parking
from foldwork.backlog.archive import Fact
from foldwork.backlog.notes import Label
from foldwork.backlog.records import Delivery
from foldwork.backlog.rows import Item
from foldwork.backlog.site import Site
from foldwork.backlog.state import State
from foldwork.backlog.words import Status
from foldwork.backlog.workspaces.base import Conflict
from foldwork.errors import Refusal
from foldwork.text import tr

Approval = Literal["granted", "restored", "waiting"]


def approve(site: Site, id: str, conclusion: str | None, gate: str = "") -> Approval:
    """With a conclusion, archive the item; with None, let it pass. Parked work may have to wait for the tree."""
    with site.pool.edit() as state:
        item = state.board.item(id)
        if item.status not in (Status.DELIVERED, Status.DONE):
            raise Refusal(tr(f"{item.id} has no delivery to confirm.", f"{item.id} 没有可确认的交付。"))
        is_parked = _held(state, item) is not None
        if not is_parked:
            _grant(state, item, conclusion, gate)
        elif state.records.claim or (state.records.run and state.records.run.is_active):
            state.records.approvals[item.id] = conclusion
            state.log(item.id, "APPROVED", "waits for the tree")
            return "waiting"
    if is_parked:
        with site.holding_tree():
            check_unclaimed(site.pool.read())
            _restore_and_grant(site, item.id, conclusion, gate)
    if conclusion is not None:
        parking.drop_snapshot(state, item.id)
    return "restored" if is_parked else "granted"


def carry_out(site: Site) -> None:
    """Approvals that waited for the tree, and held items marked done by hand. Needs `Site.holding_tree`."""
    state = site.pool.read()
    done = (item for item in state.board.items.values() if item.status is Status.DONE)
    for id, conclusion in ({item.id: "" for item in done if _held(state, item)} | state.records.approvals).items():
        try:
            _restore_and_grant(site, id, conclusion, "")
        except Conflict as conflict:
            with site.pool.edit() as state:
                state.records.approvals.pop(id, None)
                state.board.set_status(state.board.item(id), Status.DELIVERED)
                state.report(str(conflict), blame=False)


def check_unclaimed(state: State) -> None:
    if claim := state.records.claim:
        english = f"The tree holds the work on {claim.item}. Let that finish, or requeue it."
        raise Refusal(tr(english, f"工作区正被 {claim.item} 占用。请等它结束，或将其重新排队。"))


def _held(state: State, item: Item) -> Delivery | None:
    """The delivery that approving an item puts back. Work that failed or was given up is not approved with its item."""
    delivery = state.delivery(item.id) if item.status in (Status.DELIVERED, Status.DONE) else None
    return delivery if delivery and delivery.parked and delivery.verdict == "review" else None


def _restore_and_grant(site: Site, id: str, conclusion: str | None, gate: str) -> None:
    state = site.pool.read()
    try:
        if (item := state.board.items.get(id)) and (delivery := _held(state, item)):
            # A confirmation in a terminal must not run a worker's code outside the sandbox.
            veto = functools.partial(judging.check_merge, site, delivery) if site.is_in_host else None
            parking.put_back(site, id, veto)
    except Conflict as conflict:
        english = f"{id} cannot be put back. {conflict} Nothing was changed; reject it to have it redone."
        raise Conflict(tr(english, f"{id} 无法放回。{conflict}未做任何改动；可打回让它重做。")) from None
    with site.pool.edit() as state:
        state.records.approvals.pop(id, None)
        if (item := state.board.items.get(id)) and item.status in (Status.DELIVERED, Status.DONE):
            _grant(state, item, conclusion, gate)


def _grant(state: State, item: Item, conclusion: str | None, gate: str) -> None:
    board, delivery = state.board, state.delivery(item.id)
    if conclusion is None:
        state.records.passed = [*(id for id in state.records.passed if id != item.id), item.id]
        board.annotate(item, Label.DECIDED, gate or board.say("pass", "通过"))
        state.log(item.id, "REVIEW CLEARED", gate)
        return
    doubts = sorted({remark.kind for remark in delivery.findings if remark.counts}) if delivery else []
    facts = {
        Fact.PRIORITY: item.priority,
        Fact.MODULE: item.module,
        Fact.DEPS: " ".join(item.deps),
        Fact.CONCLUSION: conclusion or (delivery.brief if delivery else ""),
        Fact.COMMITS: " ".join(commit[:8] for commit in delivery.commits) if delivery else "",
        Fact.GATE: ", ".join(filter(None, [delivery.verdict if delivery else None, *doubts, gate])),
        Fact.NOTE: item.note,
    }
    state.archive.add(item.id, item.title, facts)
    board.drop_questions(item.id)
    board.remove(item)
    state.log(item.id, "CONFIRMED", conclusion)
