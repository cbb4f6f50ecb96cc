"""A portfolio's folder, used as a user would use it."""

import io
import json
import shutil
import sys
from contextlib import chdir, redirect_stderr, redirect_stdout
from dataclasses import dataclass
from functools import cache
from importlib.resources import files
from pathlib import Path
from unittest.mock import patch

from ruamel.yaml import YAML

from scorehouse.expectations.draft import draft_suite
from scorehouse.jobs.cli import main
from scorehouse.jobs.config.loading import load_config
from scorehouse.jobs.demo import generator
from scorehouse.jobs.engines.embedded import EmbeddedEngine
from scorehouse.jobs.warehouse.opening import open_warehouse

ENGINE = EmbeddedEngine()
SCOREHOUSE = str(Path(sys.executable).with_name("scorehouse"))


@dataclass
class Result:
    status: int
    output: str


@cache
def _loaded(path, content):
    return load_config(path)


def accounts(rows=500, seed=1, **options):
    return generator.borrowers(rows, seed, **{"first_id": 100_001, **options})[0]


@dataclass
class Portfolio:
    folder: Path

    @classmethod
    def synthetic(cls, folder, rows=6000):
        (folder / "drops").mkdir(parents=True)
        generator.history(rows, seed=0).to_csv(folder / "history.csv", index=False)
        (folder / "scorehouse.yaml").write_text(
            files("scorehouse.jobs.demo").joinpath("scorehouse.yaml").read_text()
        )
        suite = draft_suite({"utilisation": (0, 1.5)}, {"housing": ["own", "rent", "mortgage"]})
        (folder / "suite.json").write_text(json.dumps(suite))
        return cls(folder)

    def copy_to(self, folder):
        shutil.copytree(self.folder, folder, dirs_exist_ok=True)
        return Portfolio(folder)

    @property
    def config(self):
        path = self.folder / "scorehouse.yaml"
        return _loaded(path, path.read_bytes()).model_copy(deep=True)

    @property
    def warehouse(self):
        return open_warehouse(self.config.warehouse)

    def configure(self, **settings):
        """Set top-level keys. A dictionary is merged into the one that is there."""
        path, yaml = self.folder / "scorehouse.yaml", YAML()
        content = yaml.load(path)
        for key, value in settings.items():
            content[key] = {**content.get(key, {}), **value} if isinstance(value, dict) else value
        yaml.dump(content, path)

    def write_drop(self, as_of, frame=None):
        path = self.folder / "drops" / f"{as_of}.csv"
        (accounts() if frame is None else frame).to_csv(path, index=False)
        return path

    def run(self, *arguments):
        """Run a command in this process. If it needs Spark, the test must ask for the shared session."""
        output, status = io.StringIO(), 0
        argv = patch.object(sys, "argv", ["scorehouse", *map(str, arguments)])
        with chdir(self.folder), argv, redirect_stdout(output), redirect_stderr(output):
            try:
                main()
            except SystemExit as stop:
                status = stop.code or 0
        return Result(status, output.getvalue())

    def succeed(self, *arguments):
        result = self.run(*arguments)
        assert result.status == 0, result.output
        return result.output

    def query(self, sql):
        return self.warehouse.connect(sql).execute(sql).df()

    def published(self):
        """The content of every published file."""
        paths = self.config.warehouse.glob("*/as_of_date=*/*")
        return {path.relative_to(self.folder): path.read_bytes() for path in paths}
