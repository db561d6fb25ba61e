from foldwork.settings.section import Section


class AcceptanceSettings(Section):
    pass
