"""When to fold, and from where. A pure function of the history: it calls no model and touches no file."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Literal

from foldwork.folding import ceiling
from foldwork.folding.folds import Fold
from foldwork.folding.history import History
from foldwork.folding.layout import Unit, layout
from foldwork.folding.pointers import pointer_edits
from foldwork.folding.prices import prices_for
from foldwork.folding.rewrite import Edit, Rewrite
from foldwork.folding.selection import Selection
from foldwork.folding.tasks import Task
from foldwork.settings.folding import FoldingSettings
from foldwork.transcript import Message

Moment = Literal["step", "turn-end", "overflow", "compacted"]
MIN_FREED_TOKENS = 4000
NEW_TEXT_TOKENS = 1100
"""About what a fold adds of its own: a heading, the state and the names."""
FORESIGHT_STEPS = 0
FORESIGHT_AGE = 10
BURY = 0


@dataclass(frozen=True)
class Situation:
    moment: Moment
    settings: FoldingSettings
    now: float
    archive_of: Callable[[int], str]
    """The file that will hold the fold of this number."""
    summaries: Mapping[Task, str] = field(default_factory=dict)
    """From side calls; empty where one failed."""


@dataclass
class Plan:
    edits: list[Edit] = field(default_factory=list)
    folds: list[Fold] = field(default_factory=list)
    unsummarised: list[Task] = field(default_factory=list)
    """Ask for these tasks' summaries and plan again, or they fold with an extractive note."""
    over_ceiling: bool = False
    """Even with all that can go gone."""

    @property
    def freed(self) -> int:
        return sum(edit.freed for edit in self.edits)


def plan(history: History, situation: Situation) -> Plan:
    made = Plan()
    if not history.steps:
        return made
    if situation.moment != "compacted" and situation.settings.mode != "off":
        made = _plan_folds(history, situation)
    context, changed_from = _context_after(history, made.edits)
    settings = situation.settings
    shorten = settings.mode == "on" and settings.automatic and situation.moment == "step"
    made.edits += pointer_edits(context, changed_from=changed_from, shorten_unread=shorten)
    return made


def _plan_folds(history: History, situation: Situation) -> Plan:
    units, settings = layout(history), situation.settings
    selection = _select(history, situation, units)

    def rewrite(cut: int, chosen: Selection) -> Rewrite:
        return Rewrite(units, cut, chosen, situation.summaries, situation.archive_of)

    limits = ceiling.limits(history, settings, overflowed=situation.moment == "overflow")
    if history.gauge.size > limits.trigger:
        relief, over = ceiling.relieve(units, selection, limits, lambda chosen: rewrite(0, chosen))
        if relief:
            return Plan(relief.edits, relief.folds, [] if situation.moment == "overflow" else relief.unsummarised, over)
        if situation.moment != "turn-end":
            return Plan(over_ceiling=over)
    cut = _choose_cut(units, selection, situation)
    if cut is None:
        return Plan()
    done = rewrite(cut, selection)
    return Plan(done.edits, done.folds, done.unsummarised)


def _select(history: History, situation: Situation, units: list[Unit]) -> Selection:
    settings, newest = situation.settings, history.steps[-1].number
    first_visible = next((unit.step.number for unit in units if unit.kind == "step" and unit.step), newest)
    closed = [task for task in history.tasks_closed_since(first_visible) if task.last_step != newest]
    return Selection(
        history,
        history.next_tick(in_new_turn=situation.moment == "turn-end" or history.at_turn_start),
        max(0, newest - settings.keep_recent_steps) if settings.automatic else 0,
        [task for task in closed if task.tokens >= settings.min_span_tokens],
    )


def _choose_cut(units: list[Unit], selection: Selection, situation: Situation) -> int | None:
    """The place from which folding gains most: the rent of what goes, less the price of sending the rest afresh."""
    history, settings = selection.history, situation.settings
    last = history.steps[-1]
    prices = prices_for(history.transcript.model, settings)
    is_cold = situation.now - last.reply.time > prices.cache_seconds or not history.gauge.provider_caches
    break_cost = 0 if is_cold else prices.break_cost
    between_turns = situation.moment == "turn-end" or history.at_turn_start
    owed = [i for i, u in enumerate(units) if u.step and u.kind == "step" and selection.task_of(u.step)]
    must_fold = bool(owed) and (between_turns or not settings.automatic)
    if not must_fold:
        # A new turn may be only "thanks", and a task just closed still has its report to be written from it.
        waits = situation.moment == "turn-end" or (between_turns and not is_cold)
        if waits or not settings.automatic or history.tasks_closed_since(last.number):
            return None
    if not settings.automatic:
        return owed[0]

    foresight = min(FORESIGHT_STEPS, len(history.steps) / FORESIGHT_AGE)
    gain, freed, is_sent, unsent = -break_cost * NEW_TEXT_TOKENS, 0, False, 0
    best: tuple[float, int] | None = None
    for index in reversed(range(len(units))):
        unit = units[index]
        waste, rent = selection.waste(unit)
        gain += rent + foresight * waste - break_cost * (unit.tokens - waste) * is_sent
        if unit.step is last:
            unsent = selection.kept(unit) if hasattr(selection, "kept") else sum(e.tokens for e in last.excerpts)
        is_sent |= unit.step is last
        freed += waste
        total = gain + min(BURY * freed, break_cost * unsent)
        qualifies = index <= owed[0] if must_fold else total > 0 and freed >= MIN_FREED_TOKENS
        if qualifies and selection.takes(unit) and (best is None or total > best[0]):
            best = total, index
    return best and best[1]


def _context_after(history: History, edits: list[Edit]) -> tuple[list[Message], int]:
    """The context as it will be, and the index from which it has changed since the last request."""
    context = history.transcript.context
    if not edits:
        return context, 0 if history.host_has_cut else len(context)
    starts = {edit.messages[0]: edit for edit in edits}
    gone = {message for edit in edits for message in edit.messages[1:]}
    after = [starts[m].message(-1) if m in starts else m for m in context if m not in gone]
    return after, 0 if history.host_has_cut else context.index(edits[0].messages[0])
