"""What must be settled before Spark's JVM starts. The DAGs use it too, so it imports no Spark."""

import os
import re
import sys
from importlib.util import find_spec
from pathlib import Path

from scorehouse.jobs.config.operations import SparkSettings
from scorehouse.jobs.engines import tuning
from scorehouse.jobs.engines.java import require_java

DEFAULT_MASTER = "local[*]"
_ON_LOOPBACK = re.compile(r"spark://(localhost|127\.0\.0\.1):")
# A collector, or a file of Spark's or the JVM's options that could hold one.
_OTHER_COLLECTOR = re.compile(r"-XX:\+Use\w+GC\b|--properties-file|(^|\s)@\S")


def is_local(master: str) -> bool:
    return master.startswith("local")


def is_submitted() -> bool:
    """Whether spark-submit started this process."""
    return "PYSPARK_GATEWAY_PORT" in os.environ


def master_for(settings: SparkSettings) -> str:
    return named_master(settings) or DEFAULT_MASTER


def named_master(settings: SparkSettings) -> str | None:
    """The master, from the first of these to name one: the launch arguments, the config, Spark's defaults."""
    arguments = os.environ.get("PYSPARK_SUBMIT_ARGS", "")
    named = [
        *re.findall(r"(?:--master[ =]+|spark\.master=)['\"]?([^\s'\"]+)", arguments),
        settings.properties.get("spark.master"),
        *reversed(re.findall(r"(?m)^[ \t]*spark\.master[ \t=:]+(\S+)", _spark_defaults())),
    ]
    return next(filter(None, named), None)


def launch_environment(master: str, settings: SparkSettings) -> dict[str, str]:
    """This process's environment over our defaults, which Spark ranks below any setting of its own."""
    require_java()
    defaults = {
        "PYSPARK_PYTHON": sys.executable,
        "PYSPARK_DRIVER_PYTHON": sys.executable,
        "SPARK_DRIVER_MEMORY": "2g",
        "SPARK_SUBMIT_OPTS": " ".join(_jvm_options(settings)),
        **({"SPARK_LOCAL_IP": "127.0.0.1"} if is_local(master) or _ON_LOOPBACK.match(master) else {}),
    }
    # spark-submit lies beside this Python, whose environment may not have been activated.
    path = os.pathsep.join([*os.get_exec_path(), str(Path(sys.executable).parent)])
    return {**defaults, **os.environ, "PATH": path}


def _jvm_options(settings: SparkSettings) -> list[str]:
    """The JVM refuses to start with two garbage collectors, so ours gives way where another may be named."""
    given = " ".join([*settings.properties.values(), *os.environ.values(), _spark_defaults()])
    return tuning.JVM if _OTHER_COLLECTOR.search(given) else [*tuning.JVM, tuning.COLLECTOR]


def _spark_defaults() -> str:
    package = find_spec("pyspark")
    home = os.environ.get("SPARK_HOME") or Path(str(package and package.origin)).parent
    file = Path(os.environ.get("SPARK_CONF_DIR") or Path(home) / "conf") / "spark-defaults.conf"
    return file.read_text(encoding="utf-8") if file.is_file() else ""
