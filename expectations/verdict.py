"""What a suite found."""

from dataclasses import dataclass


class CheckError(RuntimeError):
    """A blocking check could not run. That says nothing of the data, so it is no verdict."""


@dataclass(frozen=True)
class Check:
    expectation: str
    column_name: str | None
    blocking: bool
    success: bool
    unexpected_rows: int | None
    detail: str

    def __str__(self) -> str:
        return f"{self.column_name}: {self.detail}" if self.column_name else self.detail


@dataclass(frozen=True)
class Verdict:
    """`accepted` is an operator's reason to let the rows pass despite the blockers."""

    checks: tuple[Check, ...]
    accepted: str | None = None

    @property
    def blockers(self) -> list[Check]:
        return [check for check in self.checks if check.blocking and not check.success]

    @property
    def warnings(self) -> list[Check]:
        return [check for check in self.checks if not check.blocking and not check.success]
