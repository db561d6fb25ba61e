"""The user's patch files. Read as YAML nodes, which keep their `!!js` tags and their place in the text."""

import re
from collections.abc import Iterator
from pathlib import Path

import yaml

from foldwork.dsh.profile import read_exactly
from foldwork.errors import Refusal

Row = yaml.MappingNode
_SWITCH = "disabled: true{} # until `foldwork uninstall`"
_SWITCHES = re.compile(_SWITCH.format(",?") + r"\r?\n *")


def rows_in(path: Path) -> list[Row]:
    try:
        return _rows(yaml.compose(read_exactly(path), yaml.SafeLoader))
    except yaml.YAMLError as error:
        raise Refusal(f"{path}: {error}") from None


def field(row: Row, *keys: str) -> str:
    """The text at `keys`; empty if there is none."""
    node = _at(row, *keys)
    return node.value if isinstance(node, yaml.ScalarNode) else ""


def mounted_rows(path: Path) -> Iterator[Row]:
    """The rows that this file inserts and does not switch off."""
    patches = rows_in(path)
    later = {field(row, "id"): field(row, "disabled") for row in patches if field(row, "disabled")}
    for patch in patches:
        for row in _rows(_at(patch, "insert")):
            if later.get(field(row, "id"), field(row, "disabled")).lower() != "true":
                yield row


def as_text(rows: list[Row]) -> str:
    text: str = yaml.serialize(yaml.SequenceNode("tag:yaml.org,2002:seq", rows))
    return text


def switched_off(text: str, rows: list[Row]) -> str:
    """`text` with one marked line added to each of `rows`."""
    newline = "\r\n" if "\r\n" in text else "\n"
    for row in reversed(rows):
        first = row.value[0][0].start_mark
        switch = _SWITCH.format("," if row.flow_style else "") + newline + " " * first.column
        text = text[: first.index] + switch + text[first.index :]
    return text


def switched_on(text: str) -> str:
    """Undoes `switched_off`, whatever else has changed since."""
    return _SWITCHES.sub("", text)


def _rows(node: yaml.Node | None) -> list[Row]:
    return [row for row in node.value if isinstance(row, Row)] if isinstance(node, yaml.SequenceNode) else []


def _at(node: yaml.Node | None, *keys: str) -> yaml.Node | None:
    for key in keys:
        pairs = node.value if isinstance(node, Row) else []
        node = next((value for name, value in pairs if name.value == key), None)
    return node
