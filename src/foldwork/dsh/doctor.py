"""Finding out what is wrong with a set-up, by reading its files and then booting it."""

import re
import shlex
import shutil
import tempfile
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from pydantic import BaseModel

from foldwork.dsh import launch
from foldwork.dsh.copies import PACKAGE, interpreter_of, is_current, this_interpreter
from foldwork.dsh.host import TESTED_HOST, Host, is_supported
from foldwork.dsh.job import key_advice
from foldwork.dsh.profile import DESKTOP, Profile, bundles_of
from foldwork.dsh.scripted import offline_rows
from foldwork.errors import Refusal
from foldwork.operations.base import Caller, Result
from foldwork.project import default_home
from foldwork.settings.file import config_path
from foldwork.storage.files import make_private
from foldwork.text import tr

# Beside the outbound rows: whatever would start work on boot, or waits for a task, and what needs those rows.
_IDLE_ROWS = ("schedule", "headless-startup", "headless-runner", "account-controller", "office-to-pdf")


@dataclass(frozen=True)
class Check:
    name: str
    state: Literal["ok", "note", "problem"]
    found: str
    remedy: str = ""
    profile: str | None = None


@dataclass
class Diagnosis(Result):
    checks: list[Check]

    def text(self) -> str:
        lines, profile = [], None
        states = {"ok": tr("ok", "正常"), "note": tr("note", "注意"), "problem": tr("PROBLEM", "问题")}
        for check in self.checks:
            if check.profile != profile:
                profile = check.profile
                lines += ["", f"profile {profile}"]
            said = "\n".join(filter(None, [check.found, check.remedy and f"-> {check.remedy}"]))
            lines.append(f"  {states[check.state]:<9}{check.name:<10}" + said.replace("\n", "\n" + " " * 21))
        return "\n".join(lines)

    def exit_status(self) -> int:
        return int(any(check.state == "problem" for check in self.checks))


class _Findings(BaseModel):
    """What doctor.mjs reports."""

    active: list[str]
    provider: str = "deepseek-official"
    has_key: bool
    sandbox_mode: str = ""
    command_failure: str | None = None


def check_machine(caller: Caller) -> Iterator[Check]:
    """What all profiles share."""
    try:
        caller.load_settings(caller.home, caller.project)
        yield Check("settings", "ok", str(config_path(caller.home)))
    except Refusal as bad:
        remedy = tr(
            "Edit the file, or run `foldwork config unset KEY`.", "请编辑该文件，或运行 `foldwork config unset KEY`。"
        )
        yield Check("settings", "problem", str(bad), remedy)
    try:
        tempfile.TemporaryFile(dir=make_private(caller.home / "foldwork")).close()
        yield Check("store", "ok", str(caller.home / "foldwork"))
    except OSError as error:
        remedy = tr("Make it writable: until then nothing is folded.", "请使其可写，否则不会折叠任何内容。")
        yield Check("store", "problem", f"{caller.home / 'foldwork'}: {error.strerror}", remedy)
    if git := shutil.which("git"):
        yield Check("git", "ok", git)
    else:
        remedy = tr(
            "Install git to use `verify`, `audit` and worktrees.", "安装 git 后才能使用 verify、audit 和工作树。"
        )
        yield Check("git", "note", tr("Not on PATH.", "不在 PATH 中。"), remedy)


def check_profile(profile: Profile, host: Host, cwd: Path) -> Iterator[Check]:
    try:
        yield (bundle := _check_bundle(profile))
        if not profile.manifest_path.exists():
            return
        if profile.name == DESKTOP:
            found = tr(
                "Only the desktop app can boot this profile. It is untested.",
                "只有桌面应用能启动此 profile，且未经测试。",
            )
            yield Check("host", "note", found)
        elif not is_supported(host.version):
            yield Check("host", "problem", host.verdict)
        else:
            yield Check("host", "ok" if host.version == TESTED_HOST else "note", host.verdict)
            findings, output = _boot(profile, host, cwd)
            if bundle.state != "problem":
                yield _check_plugin(profile, findings, output)
            yield _check_key(profile, findings)
            yield _check_sandbox(findings)
    except (Refusal, OSError) as failure:
        remedy = tr(
            "Mend what this names, then run `foldwork doctor` again.", "请修复上述问题后再运行 `foldwork doctor`。"
        )
        yield Check("boot", "problem", str(failure), remedy)


def _check_bundle(profile: Profile) -> Check:
    python = interpreter_of(profile)
    if not profile.manifest_path.exists() or PACKAGE not in bundles_of(profile.manifest()):
        found = tr("foldwork is not installed here, or is switched off.", "此处未安装 foldwork，或已停用。")
    elif python is None:
        found = tr("The bundle's files are missing or damaged.", "插件文件缺失或已损坏。")
    elif not python.exists():
        found = tr(f"The bundle starts {python}, which is gone.", f"插件要启动的 {python} 已不存在。")
    elif python != this_interpreter():
        found = tr(f"The bundle starts another foldwork, in {python}.", f"插件启动的是另一个 foldwork：{python}。")
        return Check("bundle", "note", found, _install_line(profile))
    elif not is_current(profile):
        found = tr("The bundle is not that of this foldwork.", "插件文件与当前 foldwork 不一致。")
    else:
        return Check("bundle", "ok", str(profile.folder))
    return Check("bundle", "problem", found, _install_line(profile))


def _install_line(profile: Profile) -> str:
    home = [] if profile.home == default_home() else ["--home", str(profile.home)]
    return shlex.join(["foldwork", "install", "--profile", profile.name, *home])


def _boot(profile: Profile, host: Host, cwd: Path) -> tuple[_Findings, list[str]]:
    output: list[str] = []
    serves = "@deepseek-ai/dsh-web-app" in bundles_of(profile.manifest())
    rows = [*offline_rows(), *({"id": row, "disabled": True} for row in _IDLE_ROWS), launch.plugin_row("doctor.mjs")]
    with (
        tempfile.TemporaryDirectory() as scratch,
        launch.running(
            host,
            profile,
            cwd,
            until="foldwork-doctor ",
            arguments=["--no-open", "--port", "0"] if serves else [],
            patches=[launch.patch_of([*rows, launch.plugin_row("tether.mjs")], Path(scratch))],
            env={"DSH_TELEMETRY_MODE": "DISABLED"},
            on_line=output.append,
        ) as started,
    ):
        return _Findings.model_validate_json(started.announcement), list(output)


def _check_plugin(profile: Profile, findings: _Findings, output: list[str]) -> Check:
    if "foldwork" not in findings.active:
        said = [line.strip() for line in output if "foldwork" in line and not line.startswith("foldwork-doctor")]
        found = "\n".join([tr("foldwork did not load.", "foldwork 未加载。"), *said[:5]])
        remedy = tr(
            f"Remove any row for foldwork from {profile.patch_path}, then: {_install_line(profile)}",
            f"请删除 {profile.patch_path} 中有关 foldwork 的行，然后运行：{_install_line(profile)}",
        )
        return Check("plugin", "problem", found, remedy)
    notices = [line.removeprefix(launch.NOTICE) for line in output if line.startswith(launch.NOTICE)]
    # The host's version and the settings have checks of their own.
    if news := [line for line in notices if TESTED_HOST not in line and str(config_path(profile.home)) not in line]:
        from_python = [line for line in output if re.match(r"\w+Error: |.*python.*: ", line)]
        if all(" is off because of a clash" in line or "--replace" in line for line in news):
            remedy = tr(
                "Switch the other plugin off, or that part of foldwork.", "请停用另一个插件，或 foldwork 的该功能。"
            )
        else:
            reinstall = tr("Reinstall the foldwork package, then: ", "请重新安装 foldwork 包，然后运行：")
            remedy = reinstall + _install_line(profile)
        return Check("plugin", "problem", "\n".join(dict.fromkeys([*news, *from_python])), remedy)
    return Check("plugin", "ok", tr("Loaded, and its engine answers.", "已加载，引擎有响应。"))


def _check_key(profile: Profile, findings: _Findings) -> Check:
    provider = launch.chosen_model(profile.home)["provider"] if profile.name == launch.HEADLESS else findings.provider
    if provider != "deepseek-official":
        return Check("key", "note", tr(f"Not checked for provider {provider}.", f"未检查服务商 {provider} 的密钥。"))
    if findings.has_key:
        return Check(
            "key", "ok", tr("A DeepSeek key is set. It was not tried.", "已设置 DeepSeek 密钥（未实际调用）。")
        )
    return Check("key", "problem", tr("No DeepSeek key is set.", "未设置 DeepSeek 密钥。"), key_advice())


def _check_sandbox(findings: _Findings) -> Check:
    if findings.command_failure is None:
        found = tr(
            "This profile has no shell service, so the backlog cannot run tests.",
            "此 profile 没有 shell 服务，待办无法运行测试。",
        )
        return Check("sandbox", "note", found)
    if findings.command_failure:
        remedy = tr(
            "On Linux, install bubblewrap (`apt install bubblewrap`). Until then DSH refuses every command.",
            "在 Linux 上请安装 bubblewrap（`apt install bubblewrap`），否则 DSH 会拒绝所有命令。",
        )
        return Check("sandbox", "problem", findings.command_failure, remedy)
    if findings.sandbox_mode == "danger-full-access":
        return Check("sandbox", "note", tr("Off: commands run unconfined.", "已关闭：命令不受限制地运行。"))
    return Check(
        "sandbox",
        "ok",
        tr(f"A command ran in mode {findings.sandbox_mode}.", f"已在 {findings.sandbox_mode} 模式下运行命令。"),
    )
