"""The one settings model. `settings.file` reads and writes it."""

from pydantic import Field

from foldwork.settings.acceptance import AcceptanceSettings
from foldwork.settings.backlog import BacklogSettings
from foldwork.settings.folding import FoldingSettings
from foldwork.settings.guard import GuardSettings
from foldwork.settings.memory import MemorySettings
from foldwork.settings.section import Section, setting
from foldwork.text import Language


class Settings(Section):
    language: Language = setting(
        "en",
        "The language of command replies and new files. The Web UI follows the host's.",
        "命令回复和新建文件所用的语言。Web 界面跟随宿主。",
    )
    show_task_bar: bool = setting(False, "Show open tasks above the composer.", "在输入框上方显示进行中的任务。")
    folding: FoldingSettings = Field(default_factory=FoldingSettings)
    memory: MemorySettings = Field(default_factory=MemorySettings)
    guard: GuardSettings = Field(default_factory=GuardSettings)
    backlog: BacklogSettings = Field(default_factory=BacklogSettings)
    acceptance: AcceptanceSettings = Field(default_factory=AcceptanceSettings)
