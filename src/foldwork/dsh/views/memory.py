"""The Memory view: entries to search and change, and beside them the modules, the brief and the handoff."""

from collections.abc import Iterable

from foldwork.dsh.views.elements import Changes, Child, Element, action, el, group
from foldwork.dsh.views.page import Page
from foldwork.dsh.views.widgets import (
    Tone,
    alert,
    bullets,
    button,
    definitions,
    dialog,
    disclosure,
    empty,
    field,
    form,
    moment,
    muted,
    paged,
    pager,
    search_box,
    section,
    select,
    tag,
    text_input,
    verbatim,
    window,
)
from foldwork.errors import Refusal
from foldwork.memory.entries import MAX_TITLE, PROJECT_LEVEL, STATUSES, TYPES, Entry, named
from foldwork.memory.folder import STORE
from foldwork.memory.handoffs import Handoff
from foldwork.operations import memory
from foldwork.operations.memory.access import problem_lines
from foldwork.operations.memory.modules import Card, Cards
from foldwork.text import tr

ENTRIES, SIDE_ROWS = 15, 6
FILTERS = ("query", "type", "status", "module", "tags")
FIRST_PAGE = {"entries": ""}
CLOSED = {"editor": "", "entry": "", "revision": ""}
TONES: dict[str, Tone] = {"breaking": "bad", "proposed": "warn"}


def draw(page: Page) -> Element:
    cards = memory.module(page.caller, "list")
    assert isinstance(cards, Cards)
    modules = {PROJECT_LEVEL: tr("Whole project", "整个项目")} | {card.id: card.id for card in cards.modules}
    handoff, brief = memory.latest_handoff(page.caller).handoff, memory.brief(page.caller).brief
    no_brief = tr("Add an entry, and every session starts with a brief.", "添加条目后，每个会话都会以简报开始。")
    side = (
        bool(cards.breaking)
        and section(tr("Breaking contracts", "破坏性契约"), paged(page, "breaks", cards.breaking, SIDE_ROWS, _break)),
        section(tr("Modules", "模块"), _modules(page, cards)),
        section(
            tr("Latest handoff", "最近的交接记录"),
            _handoff(handoff),
            beside=muted(moment(handoff.generated)) if handoff else None,
        ),
        section(tr("Current brief", "当前简报"), verbatim(brief) if brief else el("p.muted", no_brief)),
    )
    return group(
        _toolbar(page, modules),
        alert("\n".join(problem_lines(cards.problems))) if cards.problems else None,
        el(".split", _entries(page), el("aside", side)),
        page["editor"] and _editor(page, modules, cards.bound),
    )


def _choices(words: Iterable[str]) -> dict[str, str]:
    return {word: named(word).capitalize() for word in words}


def _toolbar(page: Page, modules: dict[str, str]) -> Element:
    def choice(key: str, label: str, anything: str, choices: dict[str, str]) -> Element:
        return select(key, {"": anything} | choices, page[key], filter=FIRST_PAGE, aria_label=label)

    untag = {"tags": "", **FIRST_PAGE}
    return el(
        ".toolbar",
        search_box(page, "query", tr("Search memory", "搜索记忆"), FIRST_PAGE),
        choice("type", tr("Type", "类型"), tr("All types", "全部类型"), _choices(TYPES)),
        choice(
            "status",
            tr("Status", "状态"),
            tr("Not superseded", "未被取代"),
            _choices(STATUSES) | {"all": tr("All statuses", "全部状态")},
        ),
        len(modules) > 1 and choice("module", tr("Module", "模块"), tr("All modules", "全部模块"), modules),
        page["tags"] and button(f"#{page['tags']} ×", go=untag, aria_label=tr("Clear the tag", "清除标签")),
        button(tr("Add entry", "添加条目"), "primary.last", go=CLOSED | {"editor": "add"}),
    )


def _entries(page: Page) -> Element:
    which = {key: page[key] for key in FILTERS if page[key].strip()} | {"limit": ENTRIES}
    found = memory.list_entries.invoke(page.caller, which | {"offset": page.number("entries")})
    shown = window(found.offset, found.total, ENTRIES)
    if shown.start != found.offset:
        found = memory.list_entries.invoke(page.caller, which | {"offset": shown.start})
    if found.entries:
        rows = el("ul.rows", [_entry(page, entry) for entry in found.entries])
        return section(tr("Entries", "条目"), rows, pager("entries", shown, found.total, ENTRIES))
    if any(page[key] for key in FILTERS):
        return empty(
            tr("No entry matches.", "没有匹配的条目。"), tr("Try other words or filters.", "请更换关键词或筛选条件。")
        )
    return empty(
        tr("Nothing is remembered yet.", "还没有任何记忆。"),
        tr(
            "Add an entry, or ask the agent to remember a decision or a rule.",
            "添加一个条目，或让智能体记住某个决策或规则。",
        ),
    )


def _entry(page: Page, entry: Entry) -> Element:
    heading = (
        el("span.muted.kind", named(entry.type).capitalize()),
        el("span.name.title", entry.title),
        entry.status != "active" and tag(named(entry.status).capitalize(), TONES.get(entry.status, "")),
        entry.module and tag(entry.module, "info"),
        el("span.muted.whole", moment(entry.updated)),
    )

    def editing(mode: str) -> Changes:
        # The revision is noted now, so that saving cannot overwrite a change that someone makes meanwhile.
        return {"editor": mode, "entry": entry.id, "revision": entry.revision}

    def body() -> Child:
        tags = [el("button.link", f"#{name}", go={"tags": name, **FIRST_PAGE}) for name in entry.tags]
        about = {
            tr("Tags", "标签"): tags,
            tr("Governs", "适用于"): ", ".join(entry.scope),
            tr("Supersedes", "取代"): [_title_of(page, name) for name in entry.supersedes],
            tr("Superseded by", "取代者"): entry.superseded_by and _title_of(page, entry.superseded_by),
            tr("Stored in", "存放于"): el("code", f"{STORE}/{entry.path}"),
        }
        buttons = (
            button(tr("Edit", "编辑"), go=editing("edit")),
            entry.status != "superseded" and button(tr("Supersede", "取代"), go=editing("supersede")),
        )
        return entry.details and el("p.prose", entry.details), definitions(about), el(".toolbar", buttons)

    return disclosure(page, entry.path, heading, body)


def _title_of(page: Page, name: str) -> Element:
    found = memory.list_entries(page.caller, query=name, limit=1).entries
    return el("p", found[0].title if found and found[0].id == name else name, title=name)


def _editor(page: Page, modules: dict[str, str], bound: str | None) -> Element:
    if page["editor"] == "add":
        adding = form(action("memory.remember", CLOSED), tr("Add", "添加"), _fields(None, modules, bound))
        return dialog(tr("Add entry", "添加条目"), None, CLOSED, adding)
    try:
        entry = memory.show(page.caller, page["entry"]).entry
    except Refusal as gone:
        return dialog(page["entry"], None, CLOSED, alert(str(gone)))
    if page["editor"] == "edit":
        title, note = tr("Edit entry", "编辑条目"), entry.id
        act = action("memory.edit", CLOSED, id=entry.id, if_revision=page["revision"])
    else:
        title = tr("Supersede entry", "取代条目")
        note = tr(f"“{entry.title}” is kept, and no longer in force.", f"“{entry.title}”会保留，但不再生效。")
        act = action("memory.remember", CLOSED, supersedes=[entry.id])
    return dialog(title, note, CLOSED, form(act, tr("Save", "保存"), _fields(entry, modules, entry.module)))


def _fields(entry: Entry | None, modules: dict[str, str], module: str | None) -> Child:
    title, body, kind, status = (
        (entry.title, entry.body, entry.type, entry.status) if entry else ("", "", "decision", "active")
    )
    statuses = _choices(name for name in STATUSES if name != "superseded" or name == status)
    tags, scope = (", ".join(entry.tags), ", ".join(entry.scope)) if entry else ("", "")
    modules = modules | {module: module} if module else modules  # an entry may name a module that has no card
    return (
        field(tr("Title", "标题"), text_input("title", title, required=True, maxLength=MAX_TITLE)),
        field(tr("Body", "正文"), text_input("body", body, rows=7)),
        el(
            ".fields",
            field(tr("Type", "类型"), select("type", _choices(TYPES), kind)),
            field(tr("Status", "状态"), select("status", statuses, status)),
            field(tr("Module", "模块"), select("module", modules, module or PROJECT_LEVEL)),
        ),
        el(
            ".fields",
            field(tr("Tags", "标签"), text_input("tags", tags, placeholder="api, money")),
            field(tr("Files it governs", "适用的文件"), text_input("scope", scope, placeholder="src/api/**")),
        ),
    )


def _break(contract: Entry) -> Element:
    where = contract.module or tr("project", "项目")
    return el("li.line", el("span.prose", contract.title), tag(where, "bad"), key=contract.id)


def _modules(page: Page, cards: Cards) -> Element:
    if not cards.modules:
        return el("p.muted", tr("None yet. Make one with /module add NAME.", "暂无。可用 /module add 名称 创建。"))

    def row(card: Card) -> Element:
        count, shown = len(card.breaking), card.breaking[:SIDE_ROWS]
        heading = (
            el("span.name", card.title),
            card.status != "active" and tag(named(card.status)),
            card.id == cards.bound and tag(tr("this session", "本会话"), "info"),
            count > 0 and tag(tr(f"{count} breaking", f"{count} 项破坏性"), "bad"),
        )
        about: dict[str, Child] = {
            tr("Folder", "目录"): card.path,
            tr("Owner", "负责人"): card.owner,
            tr("Needs", "依赖"): ", ".join(card.deps),
            tr("Goal", "目标"): card.goal,
            tr("Contract", "契约"): card.contract,
            tr("Next step", "下一步"): card.next_step,
            tr("Breaking", "破坏性"): bullets([b.warning for b in cards.breaking if b.id in shown]),
        }
        return disclosure(page, f"module {card.id}", heading, lambda: definitions({"ID": card.id} | about))

    return paged(page, "modules", cards.modules, SIDE_ROWS, row)


def _handoff(handoff: Handoff | None) -> Element:
    if handoff is None:
        return el("p.muted", tr("None yet. /handoff saves where the work stands.", "暂无。/handoff 可保存当前进度。"))
    return definitions(
        {
            tr("Goal", "目标"): handoff.goal,
            tr("Next step", "下一步"): handoff.next_step,
            tr("Note", "备注"): handoff.note,
            tr("Last asked", "最近指令"): handoff.instruction,
            tr("Open tasks", "进行中的任务"): bullets(handoff.tasks),
            tr("To-dos", "待办"): bullets(handoff.todos),
            tr("Questions", "未决问题"): bullets(handoff.questions),
            tr("Breaking", "破坏性契约"): bullets(handoff.contracts),
            tr("Decisions", "最近决策"): bullets(handoff.decisions),
            tr("Files", "文件"): bullets(handoff.files),
        }
    )
