"""Tasks on threads of this process, and queries in DuckDB. It needs no Java."""

import glob
import tempfile
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from pathlib import Path

import duckdb
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import sqlglot
from joblib import cpu_count
from threadpoolctl import threadpool_limits

from scorehouse.jobs.engines.engine import GROUP, Item, Result, Tables, grouped_files, report_progress
from scorehouse.jobs.errors import UsageError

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

    def query(self, sql: str, tables: Tables, scratch: Path) -> pa.Table:
        with self._running(sql, tables, scratch) as rows:
            return rows.to_arrow_table()

    def store(self, sql: str, tables: Tables, scratch: Path) -> list[Path]:
        folder = Path(tempfile.mkdtemp(dir=scratch)) / "rows"
        with self._running(sql, tables, scratch) as rows:
            rows.write_parquet(str(folder), per_thread_output=True)
        return sorted(folder.glob("*.parquet"))

    def regroup(self, files: Sequence[Path], key: str, groups: int, scratch: Path) -> list[list[Path]]:
        folder = Path(tempfile.mkdtemp(dir=scratch)) / "rows"
        with self._running(
            f"select *, hash({key}) % {groups} as {GROUP} from t", {"t": files}, scratch
        ) as rows:
            rows.write_parquet(str(folder), partition_by=[GROUP], compression="uncompressed")
        return grouped_files(folder)

    def frame(self, files: Sequence[Path]) -> pd.DataFrame:
        return pa.concat_tables(pq.ParquetFile(path).read() for path in files).to_pandas()

    def frames(self, files: Sequence[Path]) -> Iterator[pd.DataFrame]:
        waiting: list[pa.RecordBatch] = []
        for path in files:
            with pq.ParquetFile(path, pre_buffer=False) as file:
                rows = _FRAME_VALUES // len(file.schema_arrow)
                for batch in file.iter_batches(rows):
                    if sum(map(len, [*waiting, batch])) > rows:
                        yield pa.Table.from_batches(waiting).to_pandas()
                        waiting = []
                    waiting.append(batch)
        if waiting:
            yield pa.Table.from_batches(waiting).to_pandas()

    def require_spark(self, reason: str) -> None:
        raise UsageError(f"{reason}, and the config says `engine: embedded`. Change one or the other.")

    @contextmanager
    def _running(self, sql: str, tables: Tables, scratch: Path) -> Iterator[duckdb.DuckDBPyRelation]:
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
                    paths = [glob.escape(str(path)) for path in files]
                    connection.read_parquet(paths, hive_partitioning=False).create_view(name)
                yield connection.sql(sqlglot.transpile(sql, read="spark", write="duckdb")[0])
