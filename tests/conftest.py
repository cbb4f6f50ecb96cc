import gc
import os
import tarfile
from pathlib import Path

import pytest

from scorehouse.jobs.reports.page import _templates
from tests.object_store import S3Server, find_weed
from tests.portfolio import Portfolio

# Small fits gain nothing from threads, and lose much when the cores are busy.
os.environ.setdefault("OMP_NUM_THREADS", "1")
# On a few thousand rows, the JVM's optimising compiler costs more time than it saves. So does checking its classes.
os.environ.setdefault(
    "JAVA_TOOL_OPTIONS",
    "-XX:TieredStopAtLevel=1 -XX:ReservedCodeCacheSize=256m -XX:+UseSerialGC"
    " -XX:-PrintWarnings -XX:+UnlockDiagnosticVMOptions -XX:-BytecodeVerificationRemote",
)
LOOKS_AT_CHARTS = ("reports", "test_demo.py", "test_train_report.py")


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    """One process takes all that needs the Spark session, first, and one the S3 server. Others take whole files."""
    on_spark = {item.path for item in items if "spark" in item.fixturenames or "spark]" in item.name}
    items.sort(key=lambda item: item.path not in on_spark)
    for item in items:
        group = "spark" if item.path in on_spark else item.nodeid.split("::")[0]
        if "s3_server" in item.fixturenames or "[s3" in item.name:
            item.add_marker(pytest.mark.deployment)
            group = "s3"
        item.add_marker(pytest.mark.xdist_group(group))


def pytest_collection_finish():
    """What is imported by now is never garbage, and searching it slows every test."""
    gc.freeze()
    gc.set_threshold(20_000)


@pytest.fixture(autouse=True)
def _charts_only_where_they_are_looked_at(request, monkeypatch):
    """Charts take most of the time of a small `train` or `score`."""
    if not set(LOOKS_AT_CHARTS) & set(request.path.parts[-2:]):
        charts = _templates().globals["draw"]
        for name in charts:
            monkeypatch.setitem(charts, name, lambda *given, **named: "")


@pytest.fixture(scope="session")
def spark(tmp_path_factory):
    """The one session that all tests share. Commands run in the test's process reuse it."""
    from scorehouse.jobs.config.operations import SparkSettings
    from scorehouse.jobs.engines.session import spark_session

    settings = SparkSettings(master="local[2]", settings={"spark.sql.shuffle.partitions": "2"})
    with spark_session(settings, tmp_path_factory.mktemp("logs") / "spark.log") as session:
        yield session


@pytest.fixture(scope="session")
def s3_server(tmp_path_factory):
    """From here on, this process and those that it starts have the server's keys, and no others."""
    if not find_weed():
        (pytest.fail if os.environ.get("CI") else pytest.skip)("SeaweedFS is missing: run `make seaweedfs`")
    server = S3Server(tmp_path_factory.mktemp("seaweedfs"))
    with pytest.MonkeyPatch.context() as patch:
        for name in [name for name in os.environ if name.startswith("AWS_")]:
            patch.delenv(name)
        for name, value in server.environment().items():
            patch.setenv(name, value)
        yield server.start()
        server.close()


@pytest.fixture
def s3(s3_server):
    """The URL of an empty prefix on that server."""
    return s3_server.new_prefix()


@pytest.fixture(scope="session")
def _trained_once(tmp_path_factory):
    portfolio = Portfolio.synthetic(tmp_path_factory.mktemp("trained"))
    portfolio.succeed("train")
    return portfolio


@pytest.fixture(scope="session")
def _scored_once(_trained_once, tmp_path_factory):
    portfolio = _trained_once.copy_to(tmp_path_factory.mktemp("scored"))
    portfolio.write_drop("2026-01-31")
    portfolio.succeed("score", "--date", "2026-01-31")
    return portfolio


@pytest.fixture
def untrained(tmp_path):
    """A synthetic history, config and suite."""
    return Portfolio.synthetic(tmp_path / "portfolio")


@pytest.fixture
def trained(_trained_once, tmp_path):
    """A private copy of that portfolio with a scorecard as v1."""
    return _trained_once.copy_to(tmp_path / "portfolio")


@pytest.fixture
def scored(_scored_once, tmp_path):
    """A private copy of that portfolio with 500 accounts published for 2026-01-31."""
    return _scored_once.copy_to(tmp_path / "portfolio")


@pytest.fixture(scope="session")
def _released_once(tmp_path_factory):
    with tarfile.open(Path(__file__).with_name("released") / "format-1.tar.xz") as archive:
        archive.extractall(folder := tmp_path_factory.mktemp("released"), filter="data")
    return Portfolio(folder)


@pytest.fixture
def released(_released_once, tmp_path):
    """A private copy of the portfolio that commit 504fd50 stored."""
    return _released_once.copy_to(tmp_path / "released")
