"""One fold, opened: what the model now sees of it, and the original messages."""

import bisect

from foldwork.dsh.views.elements import Changes, Element, el
from foldwork.dsh.views.page import Page
from foldwork.dsh.views.widgets import (
    counted,
    dialog,
    empty,
    facts,
    marked,
    muted,
    pager,
    segments,
    short,
    verbatim,
    window,
)
from foldwork.folding.folds import Fold, is_fold_message
from foldwork.folding.history import History
from foldwork.folding.layout import Piece
from foldwork.folding.recall import exact_text, speaker
from foldwork.text import tr

PART_CHARS, PARTS_PER_PAGE = 8000, 10


def opening(number: int | None, message: int = 0) -> Changes:
    """Opens a fold, at one of its original messages if that is given. None closes it."""
    at_message = {"side": "original", "message": str(message)} if message else {"side": "", "message": ""}
    return {"fold": str(number or ""), "part": "", **at_message}


def steps_of(fold: Fold) -> str:
    if not fold.first_step:
        return ""
    if fold.first_step == fold.last_step:
        return tr(f"step {fold.first_step}", f"第 {fold.first_step} 步")
    return tr(f"steps {fold.first_step}–{fold.last_step}", f"第 {fold.first_step}–{fold.last_step} 步")


def seen_now(history: History, fold: Fold) -> list[str]:
    """The text in the context that stands for this fold, block by block."""
    seen = []
    for message in history.transcript.context:
        if is_fold_message(message):
            pieces = zip(message.data["pieces"], message.blocks, strict=True)
            seen += [block["text"] for piece, block in pieces if _stands_for(history, piece, fold)]
        elif message is fold.message:  # the host's own summary
            seen.append(exact_text(message))
    return seen


def fold_dialog(page: Page, history: History) -> Element | None:
    if not 1 <= (number := page.number("fold")) <= len(history.folds):
        return None
    fold, side = history.folds[number - 1], page["side"] or "seen"
    sides = {"seen": tr("What the model sees", "模型所见"), "original": tr("Original messages", "原始消息")}
    about = facts(
        tr(f"Fold {number}", f"折叠 {number}"),
        steps_of(fold),
        counted(len(fold.messages), "message", "条消息"),
        f"{short(fold.tokens)} tokens",
    )
    pages, body = _originals(page, fold) if side == "original" else (None, _seen(history, fold))
    return dialog(fold.title, about, opening(None), el(".toolbar", segments("side", sides, side), pages), body)


def _stands_for(history: History, piece: Piece, fold: Fold) -> bool:
    if piece["kind"] == "tier":  # it names only its first fold and its last few
        return fold.cause != "host" and min(piece["folds"]) <= fold.number <= max(piece["folds"])
    if excerpt := history.excerpts.get(piece.get("key", "")):
        return fold.first_step <= excerpt.step <= fold.last_step
    return bool(piece.get("fold") == fold.number)


def _seen(history: History, fold: Fold) -> Element:
    nothing = empty(
        tr("Nothing of this fold is left in the context.", "上下文中已没有此折叠的内容。"),
        tr("The model can still read it with fold_recall.", "模型仍可通过 fold_recall 读取。"),
    )
    return el(".messages", [verbatim(text) for text in seen_now(history, fold)] or nothing)


def _originals(page: Page, fold: Fold) -> tuple[Element | None, Element]:
    """A pager and its page. It counts parts, so that a huge result is no burden and none of it is out of reach."""
    texts, query = [exact_text(message) for message in fold.messages], page["history"].strip()
    parts = [(n, start) for n, text in enumerate(texts, 1) for start in range(0, len(text) or 1, PART_CHARS)]
    wanted = -1
    if 1 <= (position := page.number("message")) <= len(texts):
        match = max(0, texts[position - 1].lower().find(query.lower()))
        wanted = bisect.bisect_right(parts, (position, match)) - 1
    shown = window(page.number("part") if page["part"] else wanted, len(parts), PARTS_PER_PAGE)

    def row(index: int) -> Element:
        position, offset = parts[index]
        label = facts(f"{position}. {speaker(fold.messages[position - 1])}", tr("continued", "续") if offset else "")
        text = marked(texts[position - 1][offset : offset + PART_CHARS], [query] if index == wanted else [])
        return el("li", muted(label), verbatim(text), aria_current=index == wanted or None)

    return pager("part", shown, len(parts), PARTS_PER_PAGE), el("ol.messages", map(row, shown), key=shown.start)
