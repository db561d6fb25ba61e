"""Manual mode: claim an item, do it, and hand it in."""

import contextlib
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Annotated, Literal

from pydantic import Field

from foldwork.backlog.records import Claim, Delivery
from foldwork.errors import BadArguments, Refusal
from foldwork.operations.backlog import deciding
from foldwork.operations.backlog.access import check_not_worker, pool_of, recovered_site_of, site_of
from foldwork.operations.backlog.reading import Name, Text
from foldwork.operations.backlog.views import delivery_text
from foldwork.operations.base import Caller, Result, operation
from foldwork.text import tr

if TYPE_CHECKING:
    from foldwork.acceptance.report import Terms
    from foldwork.acceptance.trees import Changes
    from foldwork.backlog.site import Site

Base = Annotated[Name, Field(description="A git revision to compare with, in place of the claim's base.")]
Delivered = Annotated[Name, Field(description="A delivered item, to compare with the base that it had.")]


@dataclass
class Picked(Result):
    id: str
    nonce: str
    mode: str
    base: str
    instructions: str

    @classmethod
    def of(cls, caller: Caller, claim: Claim) -> "Picked":
        from foldwork.backlog.prompts import instructions

        return cls(claim.item, claim.nonce, claim.mode, claim.base, instructions(pool_of(caller).read(), claim))

    def text(self) -> str:
        return self.instructions


@dataclass
class Judgement(Result):
    delivery: Delivery
    verdict: str | None = field(init=False)

    def __post_init__(self) -> None:
        self.verdict = self.delivery.verdict

    def text(self) -> str:
        return delivery_text("", self.delivery)

    def exit_status(self) -> int:
        return {"fail": 1, "review": 3}.get(self.verdict or "", 0)


@dataclass
class Accepted(Judgement):
    id: str
    ending: str
    derived: list[str]

    def text(self) -> str:
        id = self.id
        endings = {
            "pass": tr(f"{id} passed, and awaits the requester's confirmation.", f"{id} 已通过，等待需求方确认。"),
            "review": tr(f"{id} is held for the requester's review.", f"{id} 等待需求方复核。"),
            "retry": tr(f"{id} failed. Mend it and hand it in again.", f"{id} 未通过。请修复后重新提交。"),
            "failed": tr(f"{id} failed, and is blocked.", f"{id} 未通过，已转为阻塞。"),
            "decision": tr(f"{id} awaits the requester's decision.", f"{id} 等待需求方决策。"),
            "blocked": tr(f"{id} is blocked.", f"{id} 已阻塞。"),
        }
        derived = tr("Derived: ", "衍生：") + " ".join(self.derived) if self.derived else ""
        return "\n".join(filter(None, [endings[self.ending], delivery_text(id, self.delivery), derived]))


@operation("backlog pick")
def pick(
    caller: Caller,
    id: Annotated[Name, Field(description="Default: the next item that is ready.")] = "",
    *,
    mode: Annotated[
        Literal["manual", "auto"], Field(description="auto words the instructions for a subagent.")
    ] = "manual",
    interrupt: Annotated[bool, Field(description="Let this P0 item interrupt the one in progress.")] = False,
) -> Picked:
    """Claim an item to do by hand. This fixes its base and terms, and prints the instructions."""
    from foldwork.backlog.claims import claim_item

    check_not_worker(caller)
    claim = claim_item(site_of(caller), id, manual=True, interrupt=interrupt)
    return Picked.of(caller, claim.model_copy(update={"manual": mode == "manual"}))


@operation("backlog accept")
def accept(
    caller: Caller,
    report: Annotated[str, Field(description="The report block. A person may leave it out, to say DONE.")] = "",
    *,
    rollback: Annotated[bool, Field(description="If it fails, park it now, with no further attempt.")] = False,
    id: Annotated[Name, Field(description="With --review: the item that is held.")] = "",
    review: Annotated[Text, Field(description='"pass" clears a held delivery; other words reject it.')] = "",
) -> Result:
    """Verify the claimed item's delivery, or clear the review of a held one.

    Exits with 0 for pass, 1 for fail and 3 for review.
    """
    from foldwork.backlog import claims, deliveries
    from foldwork.backlog.reports import block, item_named

    check_not_worker(caller)
    if review:
        if not (id := id or item_named(report)[:100]):
            raise BadArguments(tr("Give the id of the item that you reviewed.", "请给出所复核任务的 id。"))
        return deciding.review(caller, id, review)
    site = recovered_site_of(caller)
    if not report and not caller.is_agent:
        report = block(NONCE=deliveries.running_claim(site.pool.read(), manual=True).nonce, RESULT="DONE")
    outcome = deliveries.accept(site, report, manual=True, rollback=rollback)
    with site.holding_tree():
        claims.tidy(site)
    return Accepted(**vars(outcome))


@operation("backlog verify")
def verify(caller: Caller, id: Delivered = "", *, start_sha: Base = "", test_cmd: Text = "") -> Result:
    """Run and read the tests on the work so far, and change nothing.

    Exits with 0 for pass, 1 for fail and 3 for review.
    """
    from foldwork.backlog.judging import run_tests
    from foldwork.operations.acceptance import Judged

    site = site_of(caller)
    with _work_so_far(site, id, start_sha) as (changes, terms):
        command = test_cmd or terms.test_command
        if site.users_commands_only and command != (caller.settings.acceptance.test_command or False):
            raise Refusal("Without a sandbox, only acceptance.test_command from the user's settings is run. Use audit.")
        return Judged(run_tests(site, changes, terms.model_copy(update={"test_command": command}), remember=False))


@operation("backlog audit")
def audit(caller: Caller, id: Delivered = "", *, start_sha: Base = "") -> Result:
    """Check the work so far by reading: whose commits, uncommitted files and weakened tests. Changes nothing.

    Exits with 0 for pass, 1 for fail and 3 for review.
    """
    from foldwork.acceptance import verification
    from foldwork.backlog.judging import remarks_of, verdict_of

    site = site_of(caller)
    with _work_so_far(site, id, start_sha) as (changes, terms):
        remarks, changed = remarks_of(verification.audit(changes, terms)), sorted(changes.base_files)
    delivery = Delivery(result="AUDIT", time=0, changed_files=changed)
    if (claim := site.pool.read().records.claim) and not start_sha and id.upper() in ("", claim.item):
        with site.workspace(claim.mode).inspect(claim, claim.unreported) as inspection:
            remarks, delivery.commits = [*inspection.remarks, *remarks], inspection.commits
    delivery.findings, delivery.verdict = remarks, verdict_of(remarks)
    return Judgement(delivery)


@contextlib.contextmanager
def _work_so_far(site: "Site", id: str, revision: str) -> Iterator[tuple["Changes", "Terms"]]:
    """The whole working tree, committed or not, against a base."""
    from foldwork.acceptance.report import Terms
    from foldwork.acceptance.trees import changes_between, changes_since

    if site.pool.read_only:
        raise Refusal(
            tr("This needs to write a scratch folder, and cannot.", "此操作需要写入临时目录，但此处无法写入。")
        )
    state, workspace = site.pool.read(), site.workspace("file")
    claim, terms, snapshot = state.records.claim, site.test_terms(()), ""
    if claim and id.upper() in ("", claim.item):
        terms, revision, snapshot = Terms.model_validate(claim.terms.tests), revision or claim.base, claim.name
    elif id and (delivery := state.delivery(state.board.item(id).id)):
        revision, snapshot = revision or delivery.base_commit, delivery.claim
    if revision:
        with workspace.temporary() as folder:
            yield changes_since(revision, workspace.root, site.runner, folder), terms
    elif snapshot and (state.places.snapshots / snapshot).is_dir():
        yield changes_between(state.places.snapshots / snapshot, workspace.root, workspace.ignored), terms
    else:
        raise Refusal(tr("There is no base to compare with. Give start_sha.", "没有可比较的基线。请给出 start_sha。"))
