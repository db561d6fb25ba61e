"""The Backlog view: the loop, and the items in a column for each state."""

from foldwork.backlog.words import PRIORITIES
from foldwork.dsh.views.elements import Element, action, el, group
from foldwork.dsh.views.item import item_dialog, priority_tag, reply_form
from foldwork.dsh.views.page import Page
from foldwork.dsh.views.widgets import (
    alert,
    button,
    dialog,
    disclosure,
    empty,
    facts,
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
from foldwork.operations import backlog
from foldwork.operations.backlog.views import BlockerCard, Card, Overview, StateColumn, caveat
from foldwork.text import one_line, tr

CARDS, ROWS = 6, 3


def draw(page: Page) -> Element:
    board = backlog.columns(page.caller, query=page["search"], limit=CARDS)
    toolbar = el(
        ".toolbar",
        search_box(page, "search", tr("Search items", "搜索任务"), {column.state: "" for column in board.columns}),
        button(tr("Add item", "添加任务"), "primary.last", go={"adding": "yes"}),
    )
    columns = [_column(page, column) for column in board.columns if column.total]
    return group(
        toolbar,
        _loop(page, backlog.status(page.caller)) if board.exists else None,
        el(".board", columns) if columns else _no_items(page),
        page["adding"] and _adding(),
        page["item"] and item_dialog(page),
    )


def _no_items(page: Page) -> Element:
    if page["search"].strip():
        return empty(tr("No item matches.", "没有匹配的任务。"), tr("Try other words.", "请更换关键词。"))
    return empty(
        tr("The backlog is empty.", "任务池是空的。"),
        tr(
            "Add items and start the loop: a worker takes each in turn, and foldwork verifies what it delivers.",
            "添加任务后启动循环：工作智能体会逐个处理，foldwork 负责验收每次交付。",
        ),
    )


def _column(page: Page, column: StateColumn) -> Element:
    shown, cards = window(page.number(column.state), column.total, CARDS), column.items
    if shown.start:
        which = {"status": column.state, "query": page["search"], "offset": shown.start, "limit": CARDS}
        cards = backlog.list_items.invoke(page.caller, which).items
    listing = (el("ul", map(_card, cards)), pager(column.state, shown, column.total, CARDS))
    return group(
        section(
            column.label.capitalize(),
            listing,
            column.state == "passed" and el("p.muted.caveat", caveat()),
            beside=muted(f"{column.total:,}"),
        ),
        key=column.state,
    )


def _card(card: Card) -> Element:
    body = (
        el("span.toolbar", muted(card.id), priority_tag(card), card.module and tag(card.module, "info")),
        el("span", one_line(card.title, 140)),
        card.waiting and muted(one_line(card.waiting, 100)),
    )
    return el("li", el("button.card", body, go={"item": card.id}), key=card.id)


def _loop(page: Page, overview: Overview) -> Element:
    loop, claim = overview.loop, overview.claim
    if claim:
        attempt = tr(f"attempt {claim.attempt}", f"第 {claim.attempt} 次尝试")
        doing = facts(f"{claim.id} {claim.title}", attempt, moment(claim.started))
    elif overview.next:
        doing = f"{tr('Next: ', '下一项：')}{overview.next.id} {overview.next.title}"
    else:
        doing = tr("No item is ready to start.", "没有可以开始的任务。")
    state, steps = _state_and_steps(overview)
    controls = [button(label, act=action("backlog.loop", step=step), key=step) for step, label in steps.items()]
    waiting = tr(
        f"{overview.inbox} in the inbox: /backlog merge adds them.",
        f"收件箱中有 {overview.inbox} 个文件，可用 /backlog merge 加入。",
    )
    log = disclosure(page, "log", muted(tr("Run log", "运行日志")), lambda: verbatim("\n".join(reversed(overview.log))))
    return el(
        "section.loop",
        el(".toolbar", state, el("span.name", doing), controls),
        loop.started > 0 and el("p.failed" if loop.is_fault else "p.muted", loop.text()),
        overview.inbox > 0 and el("p.muted", waiting),
        alert("\n".join(overview.reported[-ROWS:])) if overview.reported else None,
        paged(page, "blockers", overview.blockers, ROWS, _blocker) if overview.blockers else None,
        el("ul", log) if overview.log else None,
        aria_label=tr("Loop", "循环"),
    )


def _state_and_steps(overview: Overview) -> tuple[Element, dict[str, str]]:
    """What the loop is doing, and the steps that make sense now."""
    loop, claim = overview.loop, overview.claim
    halt, requeue = {"halt": tr("Halt", "立即叫停")}, {"requeue": tr("Set it aside", "搁置并放回队列")}
    if loop.running and loop.request:
        return tag(tr("Stopping", "正在停止"), "warn"), halt
    if loop.running:
        return tag(tr("Running", "运行中"), "good"), {"stop": tr("Stop after this item", "完成此项后停止")} | halt
    if claim and claim.manual:
        return tag(tr("Claimed by hand", "手动认领"), "info"), requeue
    if claim:
        return tag(tr("Halted", "已叫停"), "warn"), {"resume": tr("Resume", "继续")} | requeue
    return tag(tr("Idle", "空闲")), {"start": tr("Start the loop", "启动循环")}


def _blocker(blocker: BlockerCard) -> Element:
    heading = el("p.line", tag(blocker.id, "bad"), el("span.prose", blocker.description))
    return el("li", heading, reply_form("answer", blocker.id), key=blocker.id)


def _adding() -> Element:
    closed = {"adding": ""}
    fields = (
        field(tr("Title", "标题"), text_input("title", required=True)),
        field(tr("Acceptance criteria", "验收标准"), text_input("acceptance", rows=4)),
        el(
            ".fields",
            field(tr("Priority", "优先级"), select("priority", {name: name for name in PRIORITIES}, "P2")),
            field(tr("Module", "模块"), text_input("module")),
            field(tr("Depends on", "依赖"), text_input("deps", placeholder="T-001, T-002")),
        ),
        field(
            tr("Check command", "检查命令"), text_input("check", placeholder=tr("The project's tests", "项目的测试"))
        ),
    )
    return dialog(
        tr("Add item", "添加任务"), None, closed, form(action("backlog.add", closed), tr("Add", "添加"), fields)
    )
