"""The operations that set up, boot and examine a host."""

from dataclasses import dataclass
from pathlib import Path
from typing import Annotated

from pydantic import Field

from foldwork.dsh import install as installer
from foldwork.dsh.host import TESTED_HOST, Host, is_supported
from foldwork.dsh.profile import DESKTOP, Profile, profiles_in
from foldwork.errors import Refusal
from foldwork.operations.base import Caller, Result, operation
from foldwork.text import tr

ProfileName = Annotated[str, Field(description="The DSH profile, such as web, sdk or desktop. Default: web.")]
Program = Annotated[Path | None, Field(description="Your DSH program. Default: dsh on PATH, else foldwork's own.")]


@dataclass
class ProfileChange(Result):
    profile: str
    folder: Path
    changed: bool
    message: str

    def text(self) -> str:
        return self.message


@operation("install")
def install(
    caller: Caller,
    *,
    profile: ProfileName = "web",
    replace: Annotated[bool, Field(description="Switch off the plugins that foldwork replaces.")] = False,
    dsh: Program = None,
) -> ProfileChange:
    """Add foldwork to a DSH profile, or mend an earlier install. A profile that DSH ships is created if need be."""
    target = Profile(caller.home, profile)
    host = Host.bundled() if profile == DESKTOP else Host.of_user(caller.home, dsh)
    if not is_supported(host.version):
        raise Refusal(host.verdict)
    installer.create_shipped(target, host)
    changed, replaced = installer.install(target, replace=replace)
    if changed:
        lines = [tr(f"Installed in {target.folder}. Restart DSH.", f"已安装到 {target.folder}。请重启 DSH。")]
    else:
        lines = [tr(f"Already installed in {target.folder}.", f"{target.folder} 中已安装。")]
    if replaced:
        lines.append(tr("Switched off until `foldwork uninstall`: ", "已停用，卸载时恢复：") + ", ".join(replaced))
    if host.version != TESTED_HOST:
        lines.append(host.verdict)
    if profile == DESKTOP:
        lines.append(tr("The desktop app is untested.", "桌面应用未经测试。"))
    return ProfileChange(profile, target.folder, changed, "\n".join(lines))


@operation("uninstall")
def uninstall(caller: Caller, *, profile: ProfileName = "web") -> ProfileChange:
    """Remove foldwork from a DSH profile and undo --replace. Sessions, archives, memory and settings stay."""
    target = Profile(caller.home, profile)
    if changed := installer.has_foldwork(target):
        installer.uninstall(target)
        message = tr(f"Removed from {target.folder}. Restart DSH.", f"已从 {target.folder} 移除。请重启 DSH。")
    else:
        message = tr(f"foldwork is not in {target.folder}.", f"{target.folder} 中没有 foldwork。")
        if others := ", ".join(other.name for other in profiles_in(caller.home) if installer.has_foldwork(other)):
            message += tr(f" It is in: {others}. Name one with --profile.", f"它在：{others}。请用 --profile 指定。")
    return ProfileChange(profile, target.folder, changed, message)
