"""A session as messages and calls, in no host's format. Everything else about a session is derived from it."""

import json
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any, Literal

from foldwork.text import estimate_tokens

Block = dict[str, Any]
"""`{type: text | reasoning, text}`, `{type: tool-call, id, name, arguments: JSON text}`, or an image or file."""

Role = Literal["system", "user", "assistant", "tool"]
USER, FOLDWORK = "user", "foldwork"
"""The `source` of the person's own messages, and of ours."""

FRAME_TOKENS = 4
ATTACHMENT_TOKENS = 1000


@dataclass(slots=True, eq=False)
class Call:
    id: str
    name: str
    arguments: dict[str, Any]
    result: str = ""
    failed: bool = False
    nested: list["Call"] = field(default_factory=list)
    """In Code Mode, the calls that this call's program made."""


@dataclass(frozen=True, slots=True)
class Usage:
    """Tokens of one request, as the provider counted them."""

    hit: int = 0
    miss: int = 0
    output: int = 0

    @property
    def prompt(self) -> int:
        return self.hit + self.miss


@dataclass(slots=True, eq=False)
class Message:
    id: int
    role: Role
    blocks: list[Block]
    source: str = ""
    data: dict[str, Any] = field(default_factory=dict)
    """What we stored beside a message of ours. The model does not see it."""
    time: float = 0
    turn: int = 0
    calls: list[Call] = field(default_factory=list)
    """The calls that an assistant message makes, or the one that a tool message answers."""
    usage: Usage | None = None
    replaced: Sequence["Message"] = ()
    """The messages whose place this one took in the context."""
    tokens: int = field(init=False)

    def __post_init__(self) -> None:
        self.tokens = sum(map(block_tokens, self.blocks))

    @property
    def text(self) -> str:
        return "\n".join(block["text"] for block in self.blocks if block["type"] == "text")


@dataclass(frozen=True, slots=True)
class Todo:
    content: str
    status: str


@dataclass(frozen=True, slots=True)
class Note:
    """A message to append before a step. It comes back as a `Message` whose data holds `topic` and `data`."""

    topic: str
    text: str
    data: dict[str, Any] = field(default_factory=dict)
    lasting: bool = False
    """Folds leave the newest lasting note of each topic in place. Other notes fold with the steps around them."""


@dataclass(eq=False)
class Transcript:
    messages: list[Message] = field(default_factory=list)
    """Every message there ever was, oldest first. Only ever appended to, so a reader can keep its place."""
    context: list[Message] = field(default_factory=list)
    """What the model sees now."""
    calls: list[Call] = field(default_factory=list)
    """Every call that has its result, Code Mode's nested ones too. Only ever appended to."""
    turn: int = 0
    model: str = ""
    window: int = 0
    tools: frozenset[str] = frozenset()
    """The tools on offer in the last request."""
    tool_tokens: int = 0
    reply_room: int = 0
    """The tokens of the window that are reserved for the reply."""
    todos: list[Todo] = field(default_factory=list)
    todos_turn: int = 0
    """The turn in which `todos` was written. The host shows the list only until that turn ends."""
    goal: str = ""
    running: dict[str, str] = field(default_factory=dict)
    """Background jobs and subagents that have not finished: id to label."""
    compactions: int = 0
    """How often the host has compacted the session itself."""
    inherited: int = 0
    """How many of the messages a fork took over from its parent."""

    @property
    def open_todos(self) -> list[Todo]:
        return [todo for todo in self.todos if todo.status != "completed"]

    def append(self, message: Message) -> None:
        self.messages.append(message)
        self.context.append(message)

    def replace(self, first: int, last: int, message: Message) -> None:
        """Put `message` in place of the context from message id `first` to message id `last`."""
        ids = [visible.id for visible in self.context]
        span = slice(ids.index(first), ids.index(last) + 1)
        message.replaced = self.context[span]
        self.messages.append(message)
        self.context[span] = [message]

    def notes(self, topic: str) -> list[Message]:
        """Our notes on `topic` that the model still sees."""
        return [message for message in self.context if message.data.get("topic") == topic]


def text_block(text: str) -> Block:
    return {"type": "text", "text": text}


def block_tokens(block: Block) -> int:
    text = block.get("text", block.get("arguments"))
    return FRAME_TOKENS + (estimate_tokens(text) if isinstance(text, str) else ATTACHMENT_TOKENS)


def calls_in(blocks: list[Block]) -> list[Call]:
    return [Call(b["id"], b["name"], _arguments(b["arguments"])) for b in blocks if b["type"] == "tool-call"]


def _arguments(text: str) -> dict[str, Any]:
    try:
        value = json.loads(text)
    except ValueError:  # a model may write anything
        value = text
    return value if isinstance(value, dict) else {"input": value}


def leaves(value: Any, key: str = "") -> Iterator[tuple[str, str]]:
    """Every scalar in a call's arguments, as text, with the nearest key above it."""
    if isinstance(value, dict):
        for name, child in value.items():
            yield from leaves(child, name)
    elif isinstance(value, list):
        for child in value:
            yield from leaves(child, key)
    elif value is not None:
        yield key, str(value)
