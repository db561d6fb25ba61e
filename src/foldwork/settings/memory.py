from foldwork.settings.section import Section, setting


class MemorySettings(Section):
    enabled: bool = setting(True, "Load this part. A change needs a restart.", "加载此功能。更改后需重启。")
