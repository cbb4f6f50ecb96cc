"""A real standalone cluster on loopback, and whose settings win."""

import json
import os
import shutil
import socket
import subprocess
import sys
import time
from contextlib import suppress
from ipaddress import ip_address
from pathlib import Path

import pandas as pd
import psutil
import pyspark
import pytest

from scorehouse.jobs.config.operations import SparkSettings
from scorehouse.jobs.engines.launch import launch_environment, master_for
from tests.jobs.engines import unshared
from tests.portfolio import Portfolio

SPARK_HOME = Path(pyspark.__file__).parent
DRIVER = """
import json, sys, time
from datetime import date
from pathlib import Path
from pyspark.sql import SparkSession
from scorehouse.jobs.cli.running import working_on

with working_on(Path("scorehouse.yaml")) as (engine, warehouse, config):
    with warehouse.run("test"):
        assert engine.cores
    spark = SparkSession.getActiveSession()
    heap = spark._jvm.Runtime.getRuntime().maxMemory()
    Path("settings.json").write_text(json.dumps(dict(spark.sparkContext.getConf().getAll(), heap=heap)))
    if sys.argv[1:]:
        from scorehouse.jobs.scoring.admission import Drop
        from scorehouse.jobs.scoring.score import score_portfolio
        from scorehouse.jobs.training.train import train_model
        from scorehouse.jobs.warehouse.local import parts, runs

        stalled = Path("stalled").absolute()

        def write_then_stall_once(*arguments):
            finished = parts.write_part(*arguments)
            if not stalled.exists():
                stalled.touch()
                time.sleep(300)
            return finished

        runs.write_part = write_then_stall_once
        train_model(engine, warehouse, config)
        score_portfolio(engine, warehouse, config, Drop(date(2026, 1, 31)))
        from tests.jobs.engines import unshared

        unshared.work(engine, Path(sys.argv[1]))
"""


@pytest.fixture
def launch(tmp_path):
    """Starts processes in folders of their own, and ends them with all that they started."""
    started = []
    (tmp_path / "conf").mkdir()
    unset = ("SPARK_LOCAL_IP", "SPARK_DRIVER_MEMORY")
    own = {"SPARK_HOME": str(SPARK_HOME), "SPARK_CONF_DIR": str(tmp_path / "conf")}

    def start(folder, *command, **environment):
        folder.mkdir(exist_ok=True)
        base = {name: value for name, value in os.environ.items() if name not in unset} | own
        with (folder / "output.log").open("w") as log:
            process = psutil.Popen(
                command, cwd=folder, env=base | environment, stdout=log, stderr=subprocess.STDOUT
            )
        started.append(process)
        return process

    yield start
    for process in started:
        with suppress(psutil.NoSuchProcess):
            for each in [process, *process.children(recursive=True)]:
                with suppress(psutil.NoSuchProcess):
                    each.kill()
        process.wait()


@pytest.fixture
def database():
    can_hide = shutil.which("unshare") and not subprocess.call(
        ["unshare", "--map-root-user", "--mount", "true"]
    )
    if not (can_hide and unshared.DRIVER_JAR.exists()):
        (pytest.fail if os.environ.get("CI") else pytest.skip)(
            "It needs mount namespaces and PostgreSQL's JDBC driver"
        )
    with unshared.accounts_in_postgres() as found:
        yield found


def start_cluster(launch, folder, hidden):
    """Its workers find the `hidden` folder empty."""
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = str(probe.getsockname()[1])
    url, run = f"spark://127.0.0.1:{port}", SPARK_HOME / "bin/spark-class"
    options = ("--host", "127.0.0.1", "--webui-port", "0")
    loopback = {"SPARK_LOCAL_IP": "127.0.0.1", "SPARK_MASTER_OPTS": "-Dspark.master.rest.enabled=false"}
    master = launch(
        folder / "master", run, "org.apache.spark.deploy.master.Master", *options, "--port", port, **loopback
    )
    wait_until(lambda: master.net_connections(), master)
    hiding = (
        "unshare",
        "--map-root-user",
        "--mount",
        "sh",
        "-c",
        'mount -t tmpfs none "$0" && exec "$@"',
        hidden,
    )
    worker = (
        *hiding,
        run,
        "org.apache.spark.deploy.worker.Worker",
        *options,
        "--cores",
        "1",
        "--memory",
        "1g",
    )
    workers = [launch(folder / name, *worker, "--work-dir", folder / name, url, **loopback) for name in "ab"]
    return url, master, workers


def wait_until(condition, process):
    deadline = time.monotonic() + 400
    while not condition():
        assert process.poll() is None and time.monotonic() < deadline
        time.sleep(0.02)


@pytest.mark.deployment
def test_a_cluster_that_loses_its_executors_or_shares_no_folder_gives_the_local_model_and_scores(
    launch, scored, s3, database, tmp_path
):
    """One driver does both, since starting its executors takes longer than the work."""
    private = unshared.portfolio_at(tmp_path / "private", s3)
    (tmp_path / "conf/spark-defaults.conf").write_text(unshared.catalogs(database))
    url, master, workers = start_cluster(launch, tmp_path, private.folder)
    portfolio = Portfolio.synthetic(tmp_path / "on cluster")
    portfolio.write_drop("2026-01-31")
    settings = {"spark.sql.shuffle.partitions": 5, "spark.executor.memory": "900m"}
    portfolio.configure(spark={"master": url, "settings": settings})
    (portfolio.folder / "driver.py").write_text(DRIVER)
    submit = (
        SPARK_HOME / "bin/spark-submit",
        "--conf",
        "spark.sql.shuffle.partitions=3",
        "driver.py",
        private.folder,
    )
    own = {
        "PYSPARK_PYTHON": sys.executable,
        "SPARK_LOCAL_IP": "127.0.0.1",
        **unshared.environment(private.folder),
    }
    driver = launch(portfolio.folder, *submit, **own)

    # A task has now written its scores, but not said so. Its second attempt must not double them.
    wait_until((portfolio.folder / "stalled").exists, driver)
    # spark-class can also leave a finished shell behind as a worker's child.
    executors = [each for worker in workers for each in worker.children() if each.name() == "java"]
    sockets = [
        each for process in (master, driver, *workers, *executors) for each in process.net_connections()
    ]
    for executor in executors:
        executor.kill()
    status, log = driver.wait(400), (portfolio.folder / "output.log").read_text()

    assert status == 0, log
    assert len(executors) == 2 and "Lost task" in log
    addresses = [
        ip_address(each.laddr.ip.removeprefix("::ffff:")) for each in sockets if each.status == "LISTEN"
    ]
    assert addresses and all(each.is_loopback for each in addresses)
    used = json.loads((portfolio.folder / "settings.json").read_text())
    assert [used[name] for name in ("spark.master", *settings)] == [url, "3", "900m"]
    there, here = (each.warehouse.models.load("v1").scorer.to_dict() for each in (portfolio, scored))
    assert there == here
    every_score = "select * exclude (run_id) from scores order by account_id"
    pd.testing.assert_frame_equal(portfolio.query(every_score), scored.query(every_score), check_exact=True)

    assert private.warehouse.models.load("v1").scorer.to_dict() == here
    pd.testing.assert_frame_equal(private.query(every_score), scored.query(every_score), check_exact=True)
    unshared.check(private, database, log)


@pytest.mark.deployment
def test_local_defaults_yield_to_spark_defaults_and_those_to_the_config(launch, tmp_path):
    (tmp_path / "conf/spark-defaults.conf").write_text(
        "spark.master local[1]\nspark.driver.memory 600m\n"
        "spark.sql.shuffle.partitions 11\nspark.task.maxFailures=7\n"
    )
    portfolio = Portfolio.synthetic(tmp_path / "portfolio", rows=50)
    portfolio.configure(spark={"settings": {"spark.task.maxFailures": 9}})
    assert launch(portfolio.folder, sys.executable, "-c", DRIVER).wait(200) == 0
    used = json.loads((portfolio.folder / "settings.json").read_text())
    names = ("master", "sql.shuffle.partitions", "task.maxFailures", "driver.bindAddress")
    assert [used[f"spark.{name}"] for name in names] == ["local[1]", "11", "9", "127.0.0.1"]
    assert 500 << 20 < used["heap"] <= 600 << 20


def test_our_garbage_collector_gives_way_to_one_that_is_named(tmp_path, monkeypatch):
    def collectors(**settings):
        options = launch_environment("local", SparkSettings(settings=settings))["SPARK_SUBMIT_OPTS"]
        return [each for each in options.split() if each.endswith("GC")]

    monkeypatch.setattr(os, "environ", {"PATH": os.environ["PATH"], "SPARK_CONF_DIR": str(tmp_path)})
    monkeypatch.setenv("JAVA_TOOL_OPTIONS", "-XX:+UseSerialGC")
    assert collectors() == []
    monkeypatch.delenv("JAVA_TOOL_OPTIONS")
    assert collectors() == ["-XX:+UseParallelGC"]
    assert collectors(**{"spark.driver.extraJavaOptions": "-Xss2m -XX:+UseG1GC"}) == []
    assert collectors(**{"spark.driver.extraJavaOptions": "@options.txt"}) == []
    (tmp_path / "spark-defaults.conf").write_text("spark.driver.defaultJavaOptions -XX:+UseZGC\n")
    assert collectors() == []


def test_the_master_comes_from_launch_arguments_then_the_config_then_spark_defaults(tmp_path, monkeypatch):
    monkeypatch.setenv("SPARK_CONF_DIR", str(tmp_path))
    assert master_for(SparkSettings()) == "local[*]"
    (tmp_path / "spark-defaults.conf").write_text(
        "# spark.master no\nspark.master.rest.port 1\nspark.master = local[5]\n"
    )
    assert master_for(SparkSettings()) == "local[5]"
    assert master_for(SparkSettings(master="local[3]")) == "local[3]"
    monkeypatch.setenv("PYSPARK_SUBMIT_ARGS", "--master 'local[4]' pyspark-shell")
    assert master_for(SparkSettings(master="local[3]")) == "local[4]"
