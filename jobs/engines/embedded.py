"""Tasks on threads of this process, and queries in DuckDB. It needs no Java."""

import tempfile
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from pathlib import Path
from typing import NoReturn

import duckdb
import pandas as pd
import pyarrow as pa
import sqlglot
from joblib import cpu_count
from threadpoolctl import threadpool_limits

from scorehouse.jobs.engines.engine import (
    GROUP,
    Item,
    Result,
    Tables,
    grouped_files,
    new_folder,
    report_progress,
)
from scorehouse.jobs.engines.parts import read_batches
from scorehouse.jobs.errors import UsageError
from scorehouse.jobs.storage.files import parquet_schema
from scorehouse.jobs.storage.for_duckdb import duckdb_paths
from scorehouse.jobs.storage.location import Location

# Past this, joins and groupings spill to disk.
_QUERY_MEGABYTES_PER_CORE = 400
_FRAME_VALUES = 4_000_000


class EmbeddedEngine:
    def __init__(self, cores: int | None = None) -> None:
        self.cores = cores or cpu_count()

    def map(self, task: Callable[[Item], Result], items: Sequence[Item]) -> list[Result]:
        results = []
        # Tasks fill the cores, and sums within one must not depend on how many there are.
        with threadpool_limits(1, user_api="blas"), ThreadPoolExecutor(self.cores) as pool:
            for result in pool.map(task, items):
                results.append(result)
                report_progress(len(results), len(items))
        return results

    def query(self, sql: str, tables: Tables, scratch: Location) -> pa.Table:
        with self._running(sql, tables, scratch) as rows:
            return rows.to_arrow_table()

    def store(self, sql: str, tables: Tables, scratch: Location) -> list[Location]:
        folder = new_folder(scratch)
        with self._running(sql, tables, scratch) as rows:
            rows.write_parquet(str(folder), per_thread_output=True)
        return [*sorted(folder.glob("*.parquet"))]

    def regroup(
        self, files: Sequence[Location], key: str, groups: int, scratch: Location
    ) -> list[list[Location]]:
        folder = new_folder(scratch)
        # DuckDB would widen the unsigned hash to 128 bits, which is slow.
        group = f"cast(hash({key}) & 2147483647 as int) % {groups}"
        options = f"format parquet, partition_by {GROUP}, compression uncompressed, dictionary_size_limit 0"
        with self._running(f"select *, {group} as {GROUP} from t", {"t": files}, scratch) as rows:
            target = str(folder).replace("'", "''")
            rows.query("keyed", f"copy keyed to '{target}' ({options})")
        return grouped_files(folder)

    def frame(self, files: Sequence[Location]) -> pd.DataFrame:
        return pa.concat_tables(batch for path in files for batch in read_batches(path, None)).to_pandas()

    def frames(self, files: Sequence[Location]) -> Iterator[pd.DataFrame]:
        waiting: list[pa.Table] = []
        for path in files:
            rows = _FRAME_VALUES // len(parquet_schema(path))
            for batch in filter(len, read_batches(path, None, rows)):
                if sum(map(len, [*waiting, batch])) > rows:
                    yield pa.concat_tables(waiting).to_pandas()
                    waiting = []
                waiting.append(batch)
        if waiting:
            yield pa.concat_tables(waiting).to_pandas()

    def require_spark(self, reason: str) -> NoReturn:
        raise UsageError(f"{reason}, and the config says `engine: embedded`. Change one or the other.")

    def ask_catalog(self, sql: str) -> pa.Table:
        self.require_spark("Only Spark has a catalog")

    def copy_from_catalog(self, sql: str, scratch: Location) -> list[Location]:
        self.require_spark("Only Spark has a catalog")

    @contextmanager
    def _running(self, sql: str, tables: Tables, scratch: Location) -> Iterator[duckdb.DuckDBPyRelation]:
        assert isinstance(scratch, Path)
        with tempfile.TemporaryDirectory(dir=scratch) as spill:
            settings: dict[str, str | bool | int | float | list[str]] = {
                "autoinstall_known_extensions": False,
                "threads": self.cores,
                "memory_limit": f"{_QUERY_MEGABYTES_PER_CORE * max(self.cores, 2)}MB",
                "preserve_insertion_order": False,
                "temp_directory": spill,
            }
            with duckdb.connect(config=settings) as connection:
                connection.execute("set enable_progress_bar = false")
                for name, files in tables.items():
                    paths = duckdb_paths(connection, files)
                    connection.read_parquet(paths, hive_partitioning=False).create_view(name)
                yield connection.sql(sqlglot.transpile(sql, read="spark", write="duckdb")[0])
