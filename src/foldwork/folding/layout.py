"""The context as units: the grain at which the planner weighs it and may cut it."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Literal

from foldwork.folding.folds import is_fold_message
from foldwork.folding.history import History
from foldwork.folding.steps import Excerpt, Step
from foldwork.transcript import FOLDWORK, Block, Message, block_tokens

Piece = dict[str, Any]
"""What a block of a fold's message is: a fold's `heading` or `log`, a `tier` of folds, an `excerpt` or the `state`."""

REACH_MESSAGES = 60
_PASSING_NOTICES = {"time-context", "repeat-tool-reminder", "tool-jobs", "ptc-mode"}
_SNAPSHOTS = {"runtime-context", "goal"}
"""Host messages of which only the newest holds."""


@dataclass(slots=True, eq=False)
class Unit:
    kind: Literal["step", "reply", "piece", "notice", "instruction", "fixed"]
    messages: list[Message]
    tokens: int
    step: Step | None = None
    piece: Piece | None = None
    block: Block | None = None
    excerpts: Sequence[Excerpt] = ()

    @property
    def texts(self) -> list[str]:
        blocks = [self.block] if self.block else [block for message in self.messages for block in message.blocks]
        return [text for block in blocks if isinstance(text := block.get("text", block.get("arguments")), str)]


def recent_messages(history: History) -> list[Message]:
    """As far back as a cut may pay while the cache is warm. Weighing no more keeps a step's work from growing."""
    context = history.transcript.context
    last_fold = next((index for index in reversed(range(len(context))) if is_fold_message(context[index])), 0)
    return context[max(0, last_fold - REACH_MESSAGES) :]


def layout(history: History, context: list[Message]) -> list[Unit]:
    newest = {_topic(message): message for message in context if message.role == "user"}
    units: list[Unit] = []
    for message in context:
        if message.role == "tool" and units and units[-1].kind == "step":
            units[-1].messages.append(message)
            units[-1].tokens += message.tokens
        elif step := history.step_of.get(message.id):
            units.append(
                Unit("step" if message.calls else "reply", [message], message.tokens, step, excerpts=step.excerpts)
            )
        elif is_fold_message(message):
            units += _pieces(history, message)
        else:
            units.append(Unit(_kind(message, newest.get(_topic(message)) is message), [message], message.tokens))
    return units


def _pieces(history: History, message: Message) -> list[Unit]:
    return [
        Unit(
            "piece",
            [message],
            block_tokens(block),
            None,
            piece,
            block,
            [excerpt] if (excerpt := history.excerpts.get(piece.get("key", ""))) else (),
        )
        for piece, block in zip(message.data["pieces"], message.blocks, strict=True)
    ]


def _topic(message: Message) -> str:
    return str(message.data.get("topic", message.source))


def _kind(message: Message, is_newest: bool) -> Literal["notice", "instruction", "fixed"]:
    """A message of a kind we do not know counts as an instruction, which only the ceiling can remove."""
    if message.role != "user":
        return "fixed"
    if message.source in _SNAPSHOTS or message.data.get("lasting"):
        return "fixed" if is_newest else "notice"
    if message.source in _PASSING_NOTICES or message.source == FOLDWORK:
        return "notice"
    # The host would only send these again.
    return "fixed" if message.source in ("agent-instructions", "skill-catalog") else "instruction"
