"""What an applicant is told of a column."""

from collections.abc import Mapping
from typing import Any

from pydantic import field_validator, model_validator

from scorehouse.jobs.config.section import Section


class Reason(Section):
    """`reason: Low income` is short for its `text`. `missing` and `missing_code` serve special codes too."""

    code: str | None = None
    text: str | None = None
    missing: str | None = None
    missing_code: str | None = None

    @model_validator(mode="before")
    @classmethod
    def _text_alone(cls, given: Any) -> Any:
        return {"text": given} if isinstance(given, str | int | float) else given

    @field_validator("code", "missing_code", mode="before")
    @classmethod
    def _code_as_written(cls, given: Any) -> Any:
        # YAML reads 01 as 1 and 1.10 as 1.1, so a notice would bear another code than the config shows.
        if isinstance(given, int | float):
            raise ValueError('put the code in quotes, as in "01", so that it is kept as written.')
        return given

    @field_validator("*")
    @classmethod
    def _blank_is_none(cls, given: str | None) -> str | None:
        return given if given and given.strip() else None


def reason_of(name: str, given: Reason | str | None, missing_reason: str | None) -> Reason:
    """A column's two keys as one."""
    reason = Reason.model_validate(given)
    if reason.missing and missing_reason:
        raise ValueError(f"columns.{name}: give `missing_reason` or `reason.missing`, not both.")
    return reason.model_copy(update={"missing": reason.missing or missing_reason})


def require_one_code_a_text(reasons: Mapping[str, Reason]) -> None:
    """`scores` holds the texts, so a reason's code must follow from its text. They are given by setting."""
    seen: dict[str, tuple[str, str]] = {}
    for name, reason in reasons.items():
        for text, code in ((reason.text, reason.code), (reason.missing, reason.missing_code or reason.code)):
            if text and code:
                other, its_code = seen.setdefault(" ".join(text.casefold().split()), (name, code))
                if its_code != code:
                    raise ValueError(
                        f"{name}.reason: {text!r} has the code {code} here and {its_code} under "
                        f"{other.removeprefix('columns.')}. "
                        "Give it one `code` or `missing_code`, or word the two differently."
                    )
