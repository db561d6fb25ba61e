from foldwork.settings.section import Section, setting


class MemorySettings(Section):
    enabled: bool = setting(True, "Load this part. A change needs a restart.", "加载此功能。更改后需重启。")
    max_brief_chars: int = setting(1200, "The brief's budget in characters.", "简报的字符数上限。", ge=300, le=20_000)
    max_recall_hits: int = setting(
        5, "How many entries a recall returns unless told.", "检索默认返回的条目数。", ge=1, le=10
    )
    resume_brief_chars: int = setting(
        300,
        "How many characters of a handoff are quoted after compaction and to a new session. 0 quotes none.",
        "压缩后及新会话中引用交接记录的字符数。0 表示不引用。",
        ge=0,
        le=5000,
    )
    auto_handoff: bool = setting(True, "Write a handoff every few turns.", "每隔若干轮自动写入交接记录。")
    handoff_every_turns: int = setting(
        10, "The turns between two such handoffs.", "自动交接的间隔轮数。", ge=1, le=1000
    )
    auto_export: bool = setting(
        True, "Refresh the exported skills after writes and hand edits.", "写入或手动编辑后自动刷新导出的技能。"
    )
    auto_export_delay_ms: int = setting(
        1500,
        "How long a session gathers changes before that refresh.",
        "会话中刷新前合并改动的毫秒数。",
        ge=200,
        le=10_000,
    )
    read_only: bool = setting(
        False,
        "Models cannot change memory, and nothing is written in the project unless a person asks.",
        "模型不能修改记忆；除非用户主动操作，否则不写入项目。",
    )
