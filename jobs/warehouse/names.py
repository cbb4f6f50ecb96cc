"""What runs, partitions and files are called, in any warehouse."""

import secrets
from datetime import UTC, date, datetime

_STAMP = "%Y%m%dT%H%M%S"
WITHDRAW = "withdraw"


def new_run_id(job: str, started: datetime) -> str:
    return f"{started:{_STAMP}}_{secrets.token_hex(4)}" + f"_{WITHDRAW}" * (job == WITHDRAW)


def is_withdrawal(run_id: str | None) -> bool:
    """Such a run publishes a date with no rows. Its id says so, so that no file need be opened to tell."""
    return bool(run_id and run_id.endswith(WITHDRAW))


def start_of(run_id: str) -> datetime:
    return datetime.strptime(run_id.partition("_")[0], _STAMP).replace(tzinfo=UTC)


def partition_name(as_of: date) -> str:
    return f"as_of_date={as_of}"


def date_of(partition: str) -> date:
    return date.fromisoformat(partition.partition("=")[2])


def file_name(run_id: str, number: int = 0) -> str:
    return f"part-{number:05d}-{run_id}.parquet"


def run_of(name: str) -> str:
    """The run that wrote a file."""
    return name.removesuffix(".parquet").split("-", 2)[-1]
