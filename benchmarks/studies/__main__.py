"""Rerun the studies, and print our figures beside the published ones."""

import argparse
import os
import tempfile
from pathlib import Path

import pandas as pd

from benchmarks.studies import networks, recipe, resampling, screening, trees
from benchmarks.studies.example import Example
from scorehouse.jobs.cli.terminal import show_error, show_table
from scorehouse.jobs.config.operations import SparkSettings
from scorehouse.jobs.engines.choice import open_engine
from scorehouse.jobs.errors import ScorehouseError

STUDIES = dict(enumerate((recipe, resampling, networks, trees, screening), start=1))


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.studies", description=__doc__)
    parser.add_argument(
        "--only", type=int, choices=STUDIES, action="append", help="a study's number; may repeat"
    )
    studies = [STUDIES[number] for number in parser.parse_args().only or STUDIES]
    if not os.environ.get("SCOREHOUSE_DATA"):
        parser.error("set SCOREHOUSE_DATA to the folder of public data sets that docs/studies.md describes.")
    with (
        tempfile.TemporaryDirectory() as scratch,
        open_engine("auto", SparkSettings(), Path(scratch), Path(scratch)) as engine,
    ):
        examples = {
            name: Example.read(engine, name, Path(scratch) / name)
            for study in studies
            for name in study.CONFIGS
        }
    for study in studies:
        findings = pd.DataFrame(study.findings(*(examples[name] for name in study.CONFIGS)))
        show_table(findings[["figure", "published", "ours"]], study.TITLE)


if __name__ == "__main__":
    try:
        main()
    except ScorehouseError as error:
        show_error(str(error))
        raise SystemExit(error.exit_status) from None
