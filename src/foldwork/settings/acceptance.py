from typing import Annotated

from pydantic import AfterValidator

from foldwork.settings.kinds import kinds_named
from foldwork.settings.section import Section, setting

KindNames = Annotated[list[str], AfterValidator(lambda names: list(map(str, kinds_named(names))))]


class AcceptanceSettings(Section):
    test_command: str = setting(
        "",
        "The shell line that runs a project's tests; detected when empty. Over MCP, only this one is run.",
        "运行项目测试的 shell 命令；留空则自动检测。通过 MCP 只会运行这条命令。",
    )
    test_timeout_seconds: float = setting(
        900, "The longest that one test run may take.", "单次测试运行的最长时间。", gt=0
    )
    repeats: int = setting(
        2, "How often a new failure is repeated before it counts.", "新的失败在计入之前重跑的次数。", ge=0, le=10
    )
    allow: KindNames = setting([], "Kinds of finding that do not count.", "不计入结论的问题类型。")
    review: KindNames = setting(
        [], "Kinds of note that call for review, such as risky-path.", "需要人工复核的提示类型，例如 risky-path。"
    )
    linked_paths: list[str] = setting(
        [],
        "Ignored paths, such as data or ../library, that test runs use in place, with no copy. Tests can write there.",
        "测试运行时直接使用、不复制的被忽略路径，例如 data 或 ../library。测试可以写入这些位置。",
    )
    risky_paths: list[str] | None = setting(
        None,
        "High-risk paths, as patterns in .gitignore's syntax. They replace the built-in list.",
        "高风险路径，使用 .gitignore 的语法。设置后取代内置列表。",
    )
