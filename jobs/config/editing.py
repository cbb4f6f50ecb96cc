"""Change a column's settings in the config's text, and leave every other character as it is."""

import io
import os
import re
import shutil
import tempfile
from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from ruamel.yaml import YAML, YAMLError, events

from scorehouse.jobs.config.data import Column
from scorehouse.jobs.config.loading import load_config, parse_config
from scorehouse.jobs.config.portfolio import Config
from scorehouse.jobs.errors import UsageError

# A key's new value, or None to remove it.
Changes = Mapping[str, Any]


@dataclass
class _Node:
    """Where a value stands in the text. A mapping's `parts` are its keys and values in turn."""

    event: Any
    start: int
    end: int
    parts: list["_Node"] = field(default_factory=list)

    @property
    def entries(self) -> dict[str, tuple["_Node", "_Node"]]:
        pairs = zip(self.parts[::2], self.parts[1::2], strict=True)
        return {getattr(key.event, "value", ""): (key, value) for key, value in pairs}

    def leaves(self) -> Iterator["_Node"]:
        yield from (leaf for part in self.parts for leaf in part.leaves()) if self.parts else [self]


def with_changes(config: Config, name: str, changes: Changes) -> Config:
    settings = config.columns[name].model_dump(exclude_unset=True) | dict(changes)
    column = Column.model_validate({key: value for key, value in settings.items() if value is not None})
    return config.model_copy(update={"columns": config.columns | {name: column}})


def inline(value: Any) -> str:
    """As YAML, on one line."""
    yaml, text = YAML(typ="safe", pure=True), io.StringIO()
    yaml.default_flow_style, yaml.width, yaml.allow_unicode = True, 1 << 30, True
    yaml.sort_base_mapping_type_on_output = False  # type: ignore[assignment]
    yaml.dump({"_": value}, text)
    return text.getvalue().strip().removeprefix("{_: ").removesuffix("}")


def save_changes(path: Path, config: Config, name: str, changes: Changes) -> None:
    """Replace the file whole, and only by one that reads as `config` with just these changes."""
    if load_config(path).model_dump() != config.model_dump():
        raise UsageError(f"{path} was edited while this command ran, so nothing was saved. Run it again.")
    try:
        text = _edited(path.read_bytes().decode(), name, changes)
        exact = parse_config(text, path).model_dump() == with_changes(config, name, changes).model_dump()
    except (UnicodeError, KeyError, YAMLError, UsageError):
        exact = False
    if not exact:
        raise UsageError(
            f"Nothing was saved: in {path}, the settings of {name!r} cannot be changed alone, as when a YAML anchor "
            f"shares them or the file is not UTF-8. Set these under columns.{name} by hand: {inline(dict(changes))}"
        )
    _replace(path.resolve(), text.encode())


def _replace(path: Path, content: bytes) -> None:
    if not os.access(path, os.W_OK):
        raise UsageError(f"{path} is read-only, so nothing was saved.")
    with tempfile.TemporaryDirectory(dir=path.parent, prefix=f".{path.name}.") as folder:
        with (new := Path(folder) / path.name).open("wb") as file:
            file.write(content)
            file.flush()
            os.fsync(file.fileno())
        shutil.copymode(path, new)
        # The scheduler may read it by its group.
        for owner in (-1, path.stat().st_uid):
            with suppress(PermissionError):
                os.chown(new, owner, path.stat().st_gid)
        new.replace(path)


def _edited(text: str, name: str, changes: Changes) -> str:
    for setting, value in changes.items():
        text = _with_setting(text, name, setting, None if value is None else f"{setting}: {inline(value)}")
    return text


def _with_setting(text: str, name: str, setting: str, entry: str | None) -> str:
    key, column = _parsed(text).entries["columns"][1].entries[name]
    newline = "\r\n" if "\r\n" in text else "\n"
    is_mapping = isinstance(column.event, events.MappingStartEvent)
    present = column.entries.get(setting) if is_mapping else None
    if not entry and not present:
        return text
    if is_mapping and not column.event.flow_style and (entry or len(column.entries) > 1):
        if not present:
            end = _line_end(text, column.end)
            return f"{text[:end]}{newline}{' ' * column.parts[0].event.start_mark.column}{entry}{text[end:]}"
        start, end, new = present[0].start, present[1].end, entry or ""
        if not entry and not text[end : _line_end(text, end)].strip():
            start, end = len(text[:start].rstrip(" ").removesuffix(newline)), _line_end(text, end)
    else:
        # All on one line. An empty value has no place of its own, so it goes right after the colon.
        start = text.index(":", key.end) + 1
        end, own = (column.end, text[column.start : column.end]) if column.end > column.start else (start, "")
        if is_mapping:
            kept = {word: text[first.start : last.end] for word, (first, last) in column.entries.items()}
        elif isinstance(column.event, events.AliasEvent):
            kept = {"": f"<<: {own}"}
        else:
            kept = {} if own.lower() in ("", "~", "null") else {"": f"type: {own}"}
        new = " {" + ", ".join(filter(None, (kept | {setting: entry}).values())) + "}"
    # Comments among the values that are replaced move to lines of their own, above the column.
    above, indent = text.rfind("\n", 0, key.start) + 1, " " * key.event.start_mark.column
    moved = "".join(
        f"{indent}{each}{newline}" for each in _comments(text, column, start, end) if each not in new
    )
    return text[:above] + moved + text[above:start] + new + text[end:]


def _line_end(text: str, position: int) -> int:
    return position + len(re.split(r"[\r\n]", text[position:], maxsplit=1)[0])


def _comments(text: str, node: _Node, start: int, end: int) -> list[str]:
    bare = list(text)
    for leaf in node.leaves():
        bare[leaf.start : leaf.end] = " " * (leaf.end - leaf.start)
    return re.findall(r"#[^\r\n]*", "".join(bare[start:end]))


def _parsed(text: str) -> _Node:
    open_nodes = [_Node(None, 0, 0)]
    for event in YAML(typ="safe", pure=True).parse(text):
        if isinstance(event, events.CollectionEndEvent):
            node = open_nodes.pop()
            # A block is said to end where the next thing starts, which is past the comments in between.
            node.end = event.end_mark.index if node.event.flow_style else node.parts[-1].end
        elif isinstance(event, events.NodeEvent):
            start = event.start_mark.index
            node = _Node(event, start, start + len(text[start : event.end_mark.index].rstrip()))
            open_nodes[-1].parts.append(node)
            if isinstance(event, events.CollectionStartEvent):
                open_nodes.append(node)
    return open_nodes[0].parts[0]
