"""The foldwork tab: a switch between three views. One that fails leaves the others usable."""

from importlib import import_module

from foldwork.dsh.views.elements import Element, el, group
from foldwork.dsh.views.page import Page
from foldwork.dsh.views.widgets import OUTCOME, alert, button, empty, segments
from foldwork.errors import Refusal
from foldwork.text import tr

PART_OF = {"context": "folding", "memory": "memory", "backlog": "backlog"}


def draw(page: Page) -> Element:
    names = {"context": tr("Context", "上下文"), "memory": tr("Memory", "记忆"), "backlog": tr("Backlog", "任务池")}
    chosen = page["view"] if page["view"] in names else "context"
    top = el(".toolbar", segments("view", names, chosen), OUTCOME)
    return el(".page", top, el(".view", _view(page, chosen), key=chosen))


def _view(page: Page, name: str) -> Element:
    if (part := PART_OF[name]) not in page.engine.parts:
        return empty(
            tr("This part is off.", "此功能未启用。"),
            tr(
                f"Switch on {part}.enabled under Plugins › foldwork and restart DSH, or run `foldwork doctor`.",
                f"请在“插件 › foldwork”中开启 {part}.enabled 并重启 DSH，或运行 `foldwork doctor`。",
            ),
        )
    try:
        view: Element = import_module(f"{__package__}.{name}").draw(page)
    except Exception as fault:
        reason = (
            str(fault)
            if isinstance(fault, Refusal | OSError)
            else f"{tr('This view failed:', '此视图出错：')} {fault!r}"
        )
        # The cause may be something that is open or searched for, which could then never be undone.
        cleared = {key: "" for key in page.state if key != "view"}
        reset = button(tr("Reset this view", "重置此视图"), go=cleared)
        return group(alert(reason), el("p", reset) if cleared else None)
    return view
