"""A change to the context, for the host to make."""

from dataclasses import dataclass, field
from typing import Any

from foldwork.transcript import FOLDWORK, Block, Message, block_tokens


@dataclass
class Edit:
    """Put `blocks` in place of `messages`: as a fold's message if there is `data`, else as a result's new content."""

    messages: list[Message]
    blocks: list[Block] = field(default_factory=list)
    data: dict[str, Any] | None = None

    @property
    def freed(self) -> int:
        return sum(message.tokens for message in self.messages) - sum(map(block_tokens, self.blocks))

    def message(self, number: int) -> Message:
        """The message that the host will make of it."""
        if self.data is None:
            return Message(number, "tool", self.blocks, calls=self.messages[0].calls)
        return Message(number, "user", self.blocks, FOLDWORK, self.data)
