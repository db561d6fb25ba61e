from typing import Literal

from foldwork.settings.section import Section, setting


class BacklogSettings(Section):
    enabled: bool = setting(True, "Load this part. A change needs a restart.", "加载此功能。更改后需重启。")
    state_dir: str = setting(
        ".dsh/tasks", "The pool's folder, relative to the project.", "任务池目录，相对于项目根目录。", min_length=1
    )
    max_items: int = setting(10, "The most items that one run delivers.", "一轮循环最多交付的任务数。", ge=1)
    max_hours: float = setting(8, "The longest that one run lasts.", "一轮循环的最长小时数。", gt=0)
    max_item_hours: float = setting(
        3,
        "A worker that takes longer is stopped, and its item blocked.",
        "worker 超过此时长即被停止，其任务转为阻塞。",
        gt=0,
    )
    max_no_progress: int = setting(
        3, "Stop after this many items in a row without a delivery.", "连续这么多个任务没有交付后停止。", ge=1
    )
    max_attempts: int = setting(
        2, "Failed deliveries before an item is blocked.", "任务被阻塞之前允许的交付失败次数。", ge=1, le=20
    )
    max_derived_per_parent: int = setting(
        3, "The most items that one item may give rise to.", "单个任务最多衍生的任务数。", ge=0
    )
    max_derived_depth: int = setting(2, "How many levels deep items may be derived.", "衍生任务的最大层级。", ge=0)
    run_derived: bool = setting(
        False, "Work on derived items without waiting for the requester.", "无需需求方放行即可处理衍生任务。"
    )
    mode: Literal["auto", "git", "file"] = setting(
        "auto",
        "What the base is: a commit, or a snapshot of the files. auto uses git where there is a commit.",
        "基线类型：git 提交或文件快照。auto 在已有提交时使用 git。",
    )
    snapshot_ignore: list[str] = setting(
        [],
        "More paths to leave out of snapshots, in .gitignore's syntax.",
        "快照额外排除的路径，使用 .gitignore 的语法。",
    )
    snapshot_max_bytes: int = setting(512 * 2**20, "The largest snapshot, in bytes.", "单个快照的字节数上限。", ge=1)
    snapshot_max_files: int = setting(20_000, "The most files in a snapshot.", "单个快照的文件数上限。", ge=1)
    snapshot_keep: int = setting(
        10, "How many snapshots to keep. Parked work is always kept.", "保留的快照数。已搁置的成果始终保留。", ge=1
    )
