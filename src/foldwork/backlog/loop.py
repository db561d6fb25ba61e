"""The loop: claim, work, verify, and on to the next item, until a limit or the requester stops it."""

import contextlib
import contextvars
import functools
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor, wait
from dataclasses import dataclass
from typing import Protocol, TypeVar

from filelock import FileLock, Timeout

from foldwork.backlog import claims, deliveries, inbox, prompts
from foldwork.backlog.deliveries import Ending, Outcome
from foldwork.backlog.marker import Marker
from foldwork.backlog.places import BOARD, INBOX
from foldwork.backlog.planning import Plan
from foldwork.backlog.records import Claim, Delivery, Run
from foldwork.backlog.reports import BadReport
from foldwork.backlog.site import Site
from foldwork.backlog.state import State
from foldwork.backlog.workspaces.git import Strayed
from foldwork.errors import Refusal
from foldwork.storage.files import stamp
from foldwork.text import tr

T = TypeVar("T")
POLL_SECONDS = 0.2
SETTLE_SECONDS = 1
"""A file that was written this recently may still be being written."""


class Crew(Protocol):
    """The host's side: one worker at a time."""

    def start(self, claim: Claim, prompt: str) -> str:
        """Start a worker in a fresh context, and wait for its last message. Refuses if it ends in an error."""

    def tell(self, text: str) -> str:
        """Give the same worker another turn."""

    def can_be_told(self) -> bool:
        """Whether a worker is waiting for another turn."""

    def dismiss(self) -> None:
        """Stop the worker, if there is one, and wait until it has."""

    def end_commands(self) -> None:
        """Stop the commands that the loop is running."""


class Halt(Exception):
    """Stop now, and leave the work in the tree."""


class Urgent(Exception):
    """A P0 item, named by the message, is ready."""


class Overtime(Exception):
    """The worker has had its hours."""


def reason_to_stop(run: Run, now: float, max_no_progress: int) -> str:
    if run.request:
        return run.reason
    if run.delivered >= run.max:
        return tr(f"It reached its limit of {run.max} items.", f"已达到 {run.max} 个任务的上限。")
    if now - run.started >= run.hours * 3600:
        return tr(f"It reached its limit of {run.hours:g} hours.", f"已达到 {run.hours:g} 小时的上限。")
    if run.no_progress >= max_no_progress:
        return tr(f"{run.no_progress} items in a row brought no delivery.", f"连续 {run.no_progress} 个任务没有交付。")
    return ""


@dataclass
class Loop:
    site: Site
    crew: Crew

    def __post_init__(self) -> None:
        self.pool, self.places = self.site.pool, self.site.pool.places
        self._lock = FileLock(self.places.loop_lock, timeout=1, thread_local=False)
        self._marker = Marker(self.places)
        self._seen: list[tuple[int, int, int] | None] = []
        self._state: State

    def open(self, max_items: int, hours: float) -> None:
        """Become the project's one loop, or refuse. `run` must follow."""
        self.pool.check_writable()
        try:
            self._lock.acquire()
        except Timeout:
            raise Refusal(tr("The loop is already running.", "循环已在运行。")) from None
        try:
            self.site.workspace(self.site.mode()).check()
            with self.pool.edit() as state:
                state.bury_run()  # the lock was free
                if claim := state.running:
                    english = f"{claim.item} is claimed by hand. Accept, halt or requeue it first."
                    raise Refusal(tr(english, f"{claim.item} 已被手动认领。请先验收、叫停或重新排队。"))
                state.records.run, state.records.reported = Run(started=time.time(), max=max_items, hours=hours), []
                self._marker.clear()
                self._marker.arm()
                state.log("LOOP", "STARTED", f"max {max_items}", f"hours {hours:g}")
        except BaseException:
            self._lock.release()
            raise

    def run(self) -> str:
        """Returns why it stopped."""
        reason, is_fault, is_halted = "", True, False
        try:
            while not (reason := self._step()):
                pass
            is_fault = False
        except Halt as halt:
            reason, is_fault, is_halted = str(halt), False, True
        except (Refusal, OSError) as refusal:
            reason = str(refusal)
        finally:
            self._close(reason or tr("foldwork failed.", "foldwork 出错。"), is_fault, is_halted)
        return reason

    def _close(self, reason: str, is_fault: bool, is_halted: bool) -> None:
        # If even this cannot be saved, the next command sees that the lock is free and halts the claim.
        try:
            with contextlib.suppress(Refusal, OSError):
                self._marker.leave(reason) if is_halted else self._marker.clear()
            with contextlib.suppress(Refusal, OSError), self.site.holding_tree():
                claims.tidy(self.site)
            with contextlib.suppress(Refusal, OSError), self.pool.edit() as state:
                inbox.merge(state, self.site.settings().backlog)
                state.halt(reason)
                if run := state.run:
                    run.is_active, run.reason, run.is_fault = False, reason, is_fault
                state.log("LOOP", "STOPPED", reason)
        finally:
            self._lock.release()

    def _step(self) -> str:
        with self.site.holding_tree():
            claims.tidy(self.site)
        state = self._look()
        self._check_halt()
        if reason := reason_to_stop(_run_of(state), time.time(), self.site.settings().backlog.max_no_progress):
            return reason
        try:
            halted = state.records.claim
            claim = claims.resume(self.site, manual=False) if halted else claims.claim_item(self.site, manual=False)
        except claims.NothingReady as nothing:
            return str(nothing)
        try:
            outcome = self._work(claim)
        except Urgent as urgent:
            with self.site.holding_tree():
                claims.give_way(self.site, self.pool.read().running or claim, str(urgent))
            return ""
        except Overtime:
            reason = f"The worker took more than {self.site.settings().backlog.max_item_hours:g} hours."
            outcome = deliveries.fail(self.site, "overtime", reason, is_last=True)
        with self.pool.edit() as state:
            run, is_delivered = _run_of(state), outcome.ending in (Ending.PASS, Ending.REVIEW)
            run.delivered, run.no_progress = run.delivered + is_delivered, 0 if is_delivered else run.no_progress + 1
        return ""

    def _work(self, claim: Claim) -> Outcome:
        """A worker that handed in a delivery gets the findings. One that gave up, or cannot report, is replaced."""
        try:
            while True:
                text = claim.report or self._ask(claim, f"{claim.feedback}\nMend that. {prompts.AGAIN}")
                try:
                    outcome = self._take_in(claim, text)
                except Strayed as strayed:  # said once, since work on another branch cannot be parked
                    text = self._ask(claim, f"{strayed} Switch back, bringing your commits. {prompts.AGAIN}")
                    outcome = self._take_in(claim, text)
                if outcome.ending is not Ending.RETRY:
                    return outcome
                claim = self.pool.read().running or claim
                if outcome.delivery.result not in deliveries.JUDGED:
                    self.crew.dismiss()
        finally:
            self.crew.dismiss()

    def _take_in(self, claim: Claim, text: str) -> Outcome:
        for is_corrected in (False, True):
            try:
                return deliveries.accept(
                    self.site, text, manual=False, watch=self._watch_tests, dismiss=self.crew.dismiss
                )
            except BadReport as bad:
                problem = str(bad)
            if is_corrected or not self.crew.can_be_told():
                break
            with self.pool.edit() as state:
                state.log(claim.item, "BAD REPORT", problem)
            text = self._ask(claim, f"{problem} Change nothing else. Answer with only this:\n{prompts.template(claim)}")
        self.crew.dismiss()
        return deliveries.fail(self.site, "bad-report", problem)

    def _ask(self, claim: Claim, follow_up: str) -> str:
        """`follow_up` goes to a worker that is waiting. Otherwise a new one gets the whole instructions."""
        if self.crew.can_be_told():
            turn = functools.partial(self.crew.tell, follow_up)
        else:
            self.crew.dismiss()
            turn = functools.partial(self.crew.start, claim, prompts.instructions(self.pool.read(), claim))
        return self._watch(turn, lambda: self._check_worker(claim), self.crew.dismiss)

    def _watch_tests(self, examine: Callable[[], Delivery]) -> Delivery:
        return self._watch(examine, self._check_halt, self.crew.end_commands)

    def _watch(self, work: Callable[[], T], check: Callable[[], object], abort: Callable[[], None]) -> T:
        """Do `work`, unless `check` raises in the meantime."""
        with ThreadPoolExecutor(1) as thread:
            future = thread.submit(contextvars.copy_context().run, work)
            try:
                while wait([future], POLL_SECONDS).not_done:
                    check()
            finally:
                while not future.done():
                    with contextlib.suppress(Refusal):
                        abort()
                    wait([future], POLL_SECONDS)
        return future.result()

    def _check_halt(self) -> None:
        # While someone is in the middle of editing the board, what was read last stands, and the marker still works.
        with contextlib.suppress(Refusal, OSError):
            self._heed_marker()
            self._look_again()
        if (run := _run_of(self._state)).request == "halt":
            raise Halt(run.reason)

    def _check_worker(self, claim: Claim) -> None:
        before = self._state
        self._check_halt()
        state, run, now = self._state, _run_of(self._state), time.time()
        if now - run.started >= run.hours * 3600:
            raise Halt(reason_to_stop(run.model_copy(update={"request": ""}), now, 1))
        if now - claim.started >= self.site.settings().backlog.max_item_hours * 3600:
            raise Overtime
        may_give_way = state is not before and not run.request and state.board.items[claim.item].priority != "P0"
        if may_give_way and (first := next(Plan(state).ready(), None)) and first.priority == "P0":
            raise Urgent(first.id)

    def _look_again(self) -> None:
        """Read the pool only once a file of it has changed and come to rest."""
        seen = [stamp(file) for file in (self.places.records, *map(self.places.file, (BOARD, INBOX)))]
        is_by_hand = seen[:1] == self._seen[:1]  # a command also changes the records
        is_fresh = any(0 <= time.time() - mark[0] / 1e9 < SETTLE_SECONDS for mark in seen if mark)
        if seen != self._seen and not (is_by_hand and is_fresh):
            self._seen = seen
            self._look()

    def _look(self) -> State:
        with self.pool.edit() as state:
            inbox.merge(state, self.site.settings().backlog)
        self._state = state
        return state

    def _heed_marker(self) -> None:
        marker, halt = self._marker, Halt(tr("The STOP marker was set.", "出现了 STOP 标记。"))
        if marker.target.exists():
            raise halt
        if marker.is_replaced:
            claim = self.pool.read().running
            if claim and self.site.trace(claim).is_new_edit(marker.path.parent, marker.path.name):
                raise halt
            marker.path.unlink()
            with self.pool.edit() as state:
                english = "A STOP file that a worker could have written was removed. `touch` it, or use `loop halt`."
                chinese = "一个可能由 worker 写入的 STOP 文件已被移除。请用 `touch` 创建它，或使用 `loop halt`。"
                state.report(state.board.say(english, chinese), blame=False)
        marker.arm()


def _run_of(state: State) -> Run:
    if state.records.run is None:
        raise Halt(tr("Its record is gone from the home folder.", "主目录中已没有它的记录。"))
    return state.records.run
