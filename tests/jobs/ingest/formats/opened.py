"""Open files as a job does, with an engine that pickles what a cluster would."""

import pickle
import tempfile
from pathlib import Path

from pyspark import cloudpickle

from scorehouse.jobs.config.data import PortfolioCsv
from scorehouse.jobs.ingest.formats.files import InputFiles
from scorehouse.jobs.ingest.formats.opening import open_tables
from scorehouse.jobs.ingest.formats.raw import MALFORMED


def sent(value):
    return pickle.loads(cloudpickle.dumps(value))


class PicklingEngine:
    cores = 2

    def map(self, task, items):
        return [sent(sent(task)(sent(item))) for item in items]


def tables_at(path, wanted=("id", "n"), **csv):
    """Copies go to a new folder beside the path."""
    scratch = Path(tempfile.mkdtemp(prefix="scratch", dir=path.parent))
    return open_tables(PicklingEngine(), InputFiles.at(path), PortfolioCsv(**csv), wanted, scratch)


def copies(path):
    return list(path.parent.glob("scratch*/*"))


def batches_at(path, wanted=("id", "n"), **csv):
    for table in tables_at(path, wanted, **csv):
        positions = list(table.positions(list(wanted)).values())
        for piece in table.pieces:
            for batch in sent(piece).read(positions):
                assert batch.column_names == [MALFORMED, *(f"c{position}" for position in positions)]
                yield batch


def rows_at(path, wanted=("id", "n"), **csv):
    """The wanted values of each row, followed by "malformed" if it is."""
    rows = [tuple(row.values()) for batch in batches_at(path, wanted, **csv) for row in batch.to_pylist()]
    return [(*values, "malformed") if malformed else tuple(values) for malformed, *values in rows]


def saved(path, content):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(content.encode() if isinstance(content, str) else content)
    return path
