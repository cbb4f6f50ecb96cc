"""What every part of the config shares."""

import os
import re
from difflib import get_close_matches
from pathlib import Path
from typing import Annotated, Any

from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    PlainSerializer,
    PlainValidator,
    ValidationInfo,
    model_validator,
)

from scorehouse.jobs.storage.location import Location, Url, locate


def nearest(word: str, choices: Any) -> str:
    """A sentence that suggests the closest choice, or nothing."""
    by_lower = {str(choice).lower(): choice for choice in choices}
    matches = get_close_matches(word.lower(), by_lower, n=1)
    return f" Did you mean {by_lower[matches[0]]!r}?" if matches else ""


class Section(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, coerce_numbers_to_str=True, allow_inf_nan=False)

    @model_validator(mode="before")
    @classmethod
    def _refuse_unknown_keys(cls, given: Any) -> Any:
        for key in given if isinstance(given, dict) else ():
            if key not in cls.model_fields:
                hint = nearest(str(key), cls.model_fields) or f" The keys are {', '.join(cls.model_fields)}."
                raise ValueError(f"unknown key {str(key)!r}.{hint}")
        # A heading whose keys are all commented out is an empty section.
        return {} if given is None else given


def _with_variables(text: str) -> str:
    if unset := [name for name in re.findall(r"\$\{(\w+)\}", text) if name not in os.environ]:
        raise ValueError(f"the environment variable {unset[0]} is not set.")
    return re.sub(r"\$\{(\w+)\}", lambda match: os.environ[match[1]], text)


def _beside_config(path: Path, info: ValidationInfo) -> Path:
    expanded = _with_variables(str(path))
    if "\0" in expanded:
        raise ValueError("a path cannot hold a null character. Write one with backslashes in single quotes.")
    try:
        return (info.context or {}).get("folder", Path()) / Path(expanded).expanduser()
    except RuntimeError:
        raise ValueError(f"{path.parts[0]} is no user's home folder.") from None


def _located(given: Any, info: ValidationInfo) -> Location:
    if not isinstance(given, str | Path | Url):
        raise ValueError("give a path or a URL, as text.")
    found = locate(_with_variables(str(given)))
    return found if isinstance(found, Url) else _beside_config(Path(str(given)), info)


def _as_text(value: Any) -> Any:
    return str(value).lower() if isinstance(value, bool) else value


ConfigPath = Annotated[Path, AfterValidator(_beside_config)]
ConfigLocation = Annotated[Location, PlainValidator(_located), PlainSerializer(str, when_used="json")]
# A value as it stands in the data, which YAML may have read as a number or a boolean.
DataValue = Annotated[str, BeforeValidator(_as_text)]
