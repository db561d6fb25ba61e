"""Keeping the context under its ceiling, whatever the prices, by giving up the least useful things first."""

import math
import sys
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace

from foldwork.folding.history import History
from foldwork.folding.layout import Unit
from foldwork.folding.rewrite import Rewrite
from foldwork.folding.selection import LINE_TOKENS, Selection
from foldwork.settings.folding import FoldingSettings
from foldwork.transcript import USER

HOST_MARGIN = 65_536
"""The host compacts when less than this is left beside the reply, and a fold should come first."""
MOST_TARGET_SHARE = 0.7
MIN_RELIEF_SHARE = 0.1


@dataclass(frozen=True)
class Limits:
    trigger: float
    target: float


def limits(history: History, settings: FoldingSettings, *, overflowed: bool) -> Limits:
    window = history.transcript.window or math.inf
    before_host = 0.9 * (window - history.transcript.reply_room - HOST_MARGIN)
    trigger = min(
        settings.trigger_tokens, settings.trigger_ratio * window, before_host if before_host > 0 else math.inf
    )
    if overflowed:  # the provider has the last word on what fits
        trigger = min(trigger, history.gauge.size - 1)
    return Limits(trigger, min(settings.target_tokens, settings.target_ratio * window, MOST_TARGET_SHARE * trigger))


def relieve(
    units: list[Unit], selection: Selection, limits: Limits, rewrite: Callable[[Selection], Rewrite]
) -> tuple[Rewrite | None, bool]:
    """The mildest rewrite that reaches the target, unless it frees too little; and whether it is still not enough."""
    gauge = selection.history.gauge

    def excess(done: Rewrite, limit: float) -> float:
        return (gauge.size - limit) / gauge.scale - done.freed

    for chosen in _ever_stricter(selection):
        done = rewrite(chosen)
        if excess(done, limits.target) <= 0:
            break
    # Replies, and after them the user's own words, go only when nothing else leaves room to work.
    for kind in ("reply", "instruction"):
        if excess(done, (limits.trigger + limits.target) / 2) > 0:
            freeing = excess(done, limits.target)
            chosen = replace(chosen, released=chosen.released | _oldest(units, chosen, kind, freeing))
            done = rewrite(chosen)
    is_worthwhile = done.freed * gauge.scale >= MIN_RELIEF_SHARE * limits.trigger
    return done if is_worthwhile else None, excess(done, limits.trigger) > 0


def _ever_stricter(selection: Selection) -> Iterator[Selection]:
    all_read = len(selection.history.steps) - 1
    selection = replace(selection, last_foldable_step=max(selection.last_foldable_step, all_read - 2))
    for ticks in (0, 15, 25, 50):
        yield replace(selection, tick=selection.tick + ticks)
    selection = replace(selection, last_foldable_step=all_read, tick=sys.maxsize)
    yield selection
    yield replace(selection, kept_summaries=0)


def _oldest(units: list[Unit], selection: Selection, kind: str, tokens: float) -> set[int]:
    """The ids of the oldest messages of that kind that add up to `tokens`. The latest request never goes."""
    history = selection.history
    latest = next((unit for unit in reversed(units) if unit.messages[0].source == USER), None)
    found: set[int] = set()
    for unit in units:
        if tokens <= 0 or unit.step is history.steps[-1]:
            break
        if unit.kind == kind and unit is not latest:
            found.add(unit.messages[0].id)
            tokens -= unit.tokens + (LINE_TOKENS if kind == "instruction" else -LINE_TOKENS)
        elif kind == "instruction":
            for excerpt in unit.excerpts:
                if excerpt.kind == "instruction" and selection.carries(excerpt):
                    found.add(history.steps[excerpt.step - 1].reply.id)
                    tokens -= excerpt.tokens
    return found
