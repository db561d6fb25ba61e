from typing import Any

from pydantic import BaseModel, ConfigDict, Field


class Section(BaseModel):
    """A table of config.toml. An unknown key is an error, so that a typo cannot pass for a setting."""

    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False, defer_build=True)


def setting(default: Any, english: str, chinese: str, **limits: Any) -> Any:
    """A field with its one-line description in both languages, for the settings card and the reference."""
    return Field(default, description=english, json_schema_extra={"zh": chinese}, **limits)
