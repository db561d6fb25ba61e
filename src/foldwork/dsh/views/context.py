"""The Context view: what folding saved, the folds, search over the history, and what we told the model."""

import re

from foldwork.dsh.views.chart import chart, legend
from foldwork.dsh.views.elements import Child, Element, el, group
from foldwork.dsh.views.fold import fold_dialog, opening, seen_now, steps_of
from foldwork.dsh.views.page import Page
from foldwork.dsh.views.translating import speaker_name, title_of
from foldwork.dsh.views.widgets import (
    Tone,
    button,
    counted,
    disclosure,
    empty,
    facts,
    marked,
    muted,
    paged,
    search_box,
    section,
    short,
    tag,
    verbatim,
)
from foldwork.folding.folds import Fold
from foldwork.folding.history import History
from foldwork.folding.ledger import Ledger
from foldwork.folding.prices import prices_for
from foldwork.folding.search import Hit
from foldwork.text import estimate_tokens, one_line, tr
from foldwork.transcript import Message

ROWS, MOST_HITS = 10, 100
_QUOTED = re.compile(r"\A.*?\n(`{3,})[^\n]*\n(.*?)\n\1.*", re.DOTALL)
"""What a note quotes tells it from the others; the words around that are always the same."""


def draw(page: Page) -> Element:
    with page.history() as history:
        assert page.session
        ledger = page.session.derived(Ledger).catch_up()
        search = search_box(page, "history", tr("Search the whole history", "搜索全部历史"), {"hits": ""})
        is_searching = bool(page["history"].strip())
        return group(
            _figures(page, ledger, history) if ledger.requests else None,
            len(ledger.requests) > 1
            and section(
                tr("Context size per step", "每步的上下文大小"), chart(ledger.requests, history.folds), beside=legend()
            ),
            section(
                tr("Matches", "搜索结果") if is_searching else tr("Folds", "折叠"),
                _matches(page, history) if is_searching else _folds(page, history),
                beside=search,
            ),
            section(tr("Briefs and hints sent to the model", "发送给模型的简报与提示"), _notes(page, history)),
            fold_dialog(page, history),
        )


def _figures(page: Page, ledger: Ledger, history: History) -> Element:
    ours, theirs = ledger.totals(prices_for(ledger.transcript.model, page.caller.settings.folding))

    def figure(label: str, value: str, note: str, share: Child = None) -> Element:
        return el(".figure", muted(label), el("p", el("b", value), share), muted(note), role="group", aria_label=label)

    def without(value: str) -> str:
        return tr(f"{value} without folding", f"不折叠为 {value}")

    money = tr("Money saved", "节省费用")
    if ours.dollars is None or theirs.dollars is None:
        cost = figure(money, "—", tr("Set this model's prices in the settings", "请在设置中填写此模型的价格"))
    else:
        saved, paid, unfolded = theirs.dollars - ours.dollars, _dollars(ours.dollars), _dollars(theirs.dollars)
        note = tr(f"{paid} instead of {unfolded}", f"实际 {paid}，不折叠为 {unfolded}")
        cost = figure(money, _dollars(saved), note, _share_saved(ours.dollars, theirs.dollars))
    sent, whole = short(ours.prompt_tokens), short(theirs.prompt_tokens)
    return el(
        ".figures",
        figure(
            tr("Context now", "当前上下文"),
            short(history.gauge.size),
            facts(counted(len(history.steps), "step", "步"), counted(len(history.folds), "fold", "次折叠")),
        ),
        figure(
            tr("Tokens saved", "节省 tokens"),
            short(theirs.prompt_tokens - ours.prompt_tokens),
            tr(f"{sent} sent instead of {whole}", f"实际 {sent}，不折叠为 {whole}"),
            _share_saved(ours.prompt_tokens, theirs.prompt_tokens),
        ),
        figure(tr("Cache hits", "缓存命中"), f"{ours.hit_share:.0%}", without(f"{theirs.hit_share:.0%}")),
        cost,
    )


def _dollars(amount: float) -> str:
    return f"{'-' * (amount < 0)}${abs(amount):,.{2 if abs(amount) >= 1 else 4}f}"


def _share_saved(ours: float, theirs: float) -> Element | None:
    percent = round(100 * (1 - ours / theirs)) if theirs else 0
    return tag(f"{percent}%", "good" if percent > 0 else "warn") if percent else None


def _folds(page: Page, history: History) -> Element:
    if not history.folds:
        settings = page.caller.settings.folding
        advice = tr(
            "Keep working: finished tasks and stale steps fold by themselves once that pays.",
            "继续工作即可：已完成的任务和过时的步骤会在划算时自动折叠。",
        )
        if settings.mode != "on":
            advice = tr(
                "Set folding.mode to on under Plugins › foldwork.", "请在“插件 › foldwork”中将 folding.mode 设为 on。"
            )
        return empty(tr("Nothing has been folded yet.", "还没有折叠任何内容。"), advice)
    causes: dict[str, tuple[str, Tone]] = {
        "task": (tr("task", "任务"), "info"),
        "automatic": (tr("automatic", "自动"), ""),
        "host": (tr("by DSH", "DSH 压缩"), "warn"),
    }

    def row(fold: Fold) -> Element:
        left = sum(map(estimate_tokens, seen_now(history, fold)))
        cells = (
            el("span.number", str(fold.number)),
            el("span.name", title_of(fold)),
            tag(*causes[fold.cause]),
            el("span.muted.wide", steps_of(history, fold)),
            el("span.muted.size", f"{short(fold.tokens)} → {short(left)}"),
        )
        return el("li", el("button.row", cells, go=opening(fold.number)), key=fold.number)

    return paged(page, "folds", history.folds[::-1], ROWS, row)


def _matches(page: Page, history: History) -> Child:
    query, limit = page["history"].strip(), min(MOST_HITS, page.number("hits") or ROWS)
    found = history.search.find(query, limit)
    if not found.hits:
        return empty(tr("No match.", "没有匹配。"), tr("Try fewer or other words.", "请减少或更换关键词。"))
    terms = [query] if found.is_exact else query.split()

    def row(hit: Hit) -> Element:
        message = tr(f", message {hit.position}", f"，第 {hit.position} 条消息") if hit.position else ""
        place = tr(f"Fold {hit.fold}", f"折叠 {hit.fold}") + message
        link = el("button.link", place, go=opening(hit.fold, hit.position))
        where = link if hit.fold else tr("Still in the context", "仍在上下文中")
        return el("li", muted(where, f" · {speaker_name(hit.speaker)}"), verbatim(marked(hit.text, terms)))

    more = button(tr("Show more", "显示更多"), go={"hits": str(limit + ROWS)})
    narrow = muted(tr("There are more matches. Narrow the search.", "还有更多匹配，请缩小搜索范围。"))
    return (
        not found.is_exact and el("p.muted", tr("No exact match. By its words:", "没有完全匹配。按词匹配：")),
        el("ul.messages", map(row, found.hits)),
        found.has_more and el("p", more if limit < MOST_HITS else narrow),
    )


def _notes(page: Page, history: History) -> Element:
    notes = [message for message in reversed(history.transcript.messages) if "topic" in message.data]
    if not notes:
        return empty(
            tr("foldwork has told the model nothing so far.", "foldwork 还没有向模型发送任何内容。"),
            tr("Add an entry under Memory, and it gets a brief.", "在“记忆”中添加条目后，模型会收到简报。"),
        )
    visible = set(history.transcript.context)
    topics = {
        "hint": tr("Task hint", "任务提示"),
        "memory-brief": tr("Brief", "简报"),
        "memory-handoff": tr("Handoff", "交接记录"),
        "memory-scope": tr("Rules for a file", "文件规则"),
        "todo-reminder": tr("To-do reminder", "待办提醒"),
        "todo-left-open": tr("To-dos left open", "遗留待办"),
    }

    def row(note: Message) -> Element:
        heading = (
            el("span.whole", topics.get(note.data["topic"], note.data["topic"])),
            el("span.name.muted", one_line(_QUOTED.sub(r"\2", note.text), 160)),
            note not in visible and tag(tr("folded", "已折叠")),
            el("span.muted.wide", tr(f"turn {note.turn}", f"第 {note.turn} 轮")),
            el("span.muted.size", f"{short(note.tokens)} tokens"),
        )
        return disclosure(page, f"note {note.id}", heading, lambda: verbatim(note.text))

    return paged(page, "notes", notes, ROWS, row)
