from typing import Literal, Self

from pydantic import model_validator

from foldwork.settings.section import Section, setting


class FoldingSettings(Section):
    enabled: bool = setting(True, "Load this part. A change needs a restart.", "加载此功能。更改后需重启。")
    mode: Literal["on", "dry-run", "off"] = setting(
        "on",
        "dry-run only reports what would fold; off makes no new folds and writes nothing. Recall works in all three.",
        "dry-run 只报告将要折叠的内容；off 不再折叠也不写入。三种模式下都可以找回。",
    )
    automatic: bool = setting(
        True,
        "Fold whenever it lowers the bill. If off, only closed tasks and the ceiling cause folds.",
        "只要能降低费用就折叠。关闭后，仅在任务结束或达到上限时折叠。",
    )
    min_span_tokens: int = setting(
        2000, "A task smaller than this closes unfolded.", "小于此 token 数的任务结束时不折叠。", ge=0, le=1_000_000
    )
    keep_recent_steps: int = setting(
        3, "The newest steps, which automatic folds leave alone.", "自动折叠时保留的最近步数。", ge=1, le=1000
    )
    trigger_ratio: float = setting(
        0.6, "The ceiling, as a share of the model's window.", "上下文上限，占模型窗口的比例。", gt=0, le=1
    )
    trigger_tokens: int = setting(
        250_000, "The ceiling in tokens. The lower of the two holds.", "上下文上限的 token 数。两者取较低者。", ge=1000
    )
    target_ratio: float = setting(
        0.18, "The share of the window to fold down to at the ceiling.", "达到上限后折叠到的窗口比例。", gt=0, le=1
    )
    target_tokens: int = setting(
        120_000, "That target in tokens. The lower of the two holds.", "折叠目标的 token 数。两者取较低者。", ge=500
    )
    hit_price: float | None = setting(
        None, "Dollars per million cached prompt tokens.", "每百万缓存命中 token 的价格（美元）。", gt=0
    )
    miss_price: float | None = setting(
        None, "Dollars per million uncached prompt tokens.", "每百万未命中 token 的价格（美元）。", gt=0
    )
    output_price: float | None = setting(
        None, "Dollars per million output tokens.", "每百万输出 token 的价格（美元）。", gt=0
    )
    cache_seconds: int | None = setting(
        None, "How long the provider keeps an unused prefix.", "服务商保留未使用缓存的秒数。", ge=0
    )

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        if self.target_ratio >= self.trigger_ratio and "target_ratio" in self.model_fields_set:
            raise ValueError("target_ratio must be below trigger_ratio")
        if self.target_tokens >= self.trigger_tokens and "target_tokens" in self.model_fields_set:
            raise ValueError("target_tokens must be below trigger_tokens")
        if self.hit_price and self.miss_price and self.hit_price > self.miss_price:
            raise ValueError("hit_price must not exceed miss_price")
        return self
