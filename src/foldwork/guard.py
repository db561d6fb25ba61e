"""Keeps the visible to-do list true: a reminder when it goes stale, then a denial. Derived from the transcript."""

from foldwork.settings.guard import GuardSettings
from foldwork.text import fence, one_line
from foldwork.transcript import Call, Note, Transcript

TODO_TOOL, CODE_TOOL = "todo_write", "run_code"
BOOKKEEPING = frozenset(
    f"{TODO_TOOL} {CODE_TOOL} task_begin task_end list_folds fold_recall project_remember project_recall "
    "project_handoff project_module project_export backlog skill create_goal get_goal update_goal job_list job_output "
    "list_agents ask_user_question exit_plan_mode structured_output".split()
)
"""Calls that neither count nor are denied: they plan, record, wait or ask, and do not move the work on."""

REMINDER, LEFT_OPEN = "todo-reminder", "todo-left-open"
_MOST_QUOTED = 10


class Guard:
    """One for each session, subagents included."""

    def __init__(self, transcript: Transcript) -> None:
        self._transcript = transcript
        self._calls_read = self._messages_read = 0
        self._list = 0
        """How many lists have been written, which names the current one."""
        self._finished = 0
        self._running: set[str] = set()
        self._told: set[tuple[object, object]] = set()
        self._catch_up()
        self._found_list = self._list

    def notes(self, settings: GuardSettings, *, is_subagent: bool = False) -> list[Note]:
        """What to tell the agent before its next step."""
        self._catch_up()
        self._running.clear()
        if self._is_stale(self._finished, settings.reminder_after_calls):
            return self._once(
                REMINDER,
                f"The to-do list is {self._finished} calls old, and the user sees it. Open items:\n{self._quoted()}\n"
                f"Call {TODO_TOOL} with the whole list as it stands now. "
                f"After {settings.block_after_calls} calls, other tools are denied until you do.",
            )
        inherited = is_subagent and self._list == self._found_list
        if self._has_open_items() and not self._is_visible() and not inherited:
            return self._once(
                LEFT_OPEN,
                f"The to-do list was cleared when the last turn ended. It left open:\n{self._quoted()}\n"
                f"If they belong to the current request, write them again with {TODO_TOOL}; if not, leave them.",
            )
        return []

    def deny(self, call: Call, settings: GuardSettings) -> str | None:
        """Why `call` may not run. A reminder in the transcript went out with the request that made this call."""
        if not _is_ordinary(call):
            return None
        self._catch_up()
        calls = self._finished + len(self._running - {call.id})
        if self._is_stale(calls, settings.block_after_calls) and (REMINDER, self._list) in self._told:
            return (
                f"Not run: the to-do list is {calls} calls old. Open items:\n{self._quoted()}\n"
                f"Call {TODO_TOOL} with the whole list as it stands now, or an empty one if it no longer applies. "
                "Then repeat this call."
            )
        self._running.add(call.id)
        return None

    def _catch_up(self) -> None:
        calls, messages = self._transcript.calls, self._transcript.messages
        for call in calls[self._calls_read :]:
            self._running.discard(call.id)
            if call.name == TODO_TOOL and not call.failed:
                self._list, self._finished = self._list + 1, 0
            elif _is_ordinary(call):
                self._finished += 1
        for message in messages[self._messages_read :]:
            if message.data.get("topic") in (REMINDER, LEFT_OPEN):
                self._told.add((message.data["topic"], message.data.get("list")))
        self._calls_read, self._messages_read = len(calls), len(messages)

    def _is_stale(self, calls: int, limit: int) -> bool:
        return calls >= limit and self._is_visible() and self._has_open_items()

    def _is_visible(self) -> bool:
        return self._transcript.todos_turn == self._transcript.turn

    def _has_open_items(self) -> bool:
        can_update = not self._transcript.tools.isdisjoint((TODO_TOOL, CODE_TOOL))
        return can_update and bool(self._transcript.open_todos)

    def _once(self, topic: str, text: str) -> list[Note]:
        return [] if (topic, self._list) in self._told else [Note(topic, text, {"list": self._list})]

    def _quoted(self) -> str:
        items = [f"[{t.status}] {one_line(t.content, 160)}" for t in self._transcript.open_todos]
        more = [f"and {len(items) - _MOST_QUOTED} more"] if len(items) > _MOST_QUOTED else []
        return fence("to-dos", "\n".join([*items[:_MOST_QUOTED], *more]))


def _is_ordinary(call: Call) -> bool:
    return call.name.rpartition("__")[2] not in BOOKKEEPING  # over MCP a name has a prefix
