"""Run a real Airflow on the demo portfolio, with SQLite and on loopback only. Ctrl-C stops it.

`airflow standalone` is no substitute, because its log servers listen on every interface.
"""

import argparse
import json
import os
import signal
import socket
import subprocess
import sys
import time
from contextlib import ExitStack, suppress
from pathlib import Path

from scorehouse import dags

BIN = Path(sys.executable).parent
SERVERS = [["api-server"], ["scheduler", "--skip-serve-logs"], ["dag-processor"]]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "--dir", type=Path, default=Path("demo"), help="the portfolio; a demo is made if there is none"
    )
    parser.add_argument("--port", type=int, default=8080)
    options = parser.parse_args()
    folder, port = options.dir.absolute(), options.port
    if is_listening(port):
        sys.exit(f"Port {port} is taken. Run `{sys.executable} {sys.argv[0]} --port N` with another.")
    if not (folder / "scorehouse.yaml").exists() and subprocess.call(
        [BIN / "scorehouse", "demo", "--dir", folder]
    ):
        sys.exit(1)

    home = folder / "airflow"
    home.mkdir(mode=0o700, exist_ok=True)
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    print("Starting Airflow...", flush=True)
    with suppress(KeyboardInterrupt), ExitStack() as stack:
        log = stack.enter_context((home / "servers.log").open("w"))
        environment = airflow_environment(home, folder, port)

        def start(arguments: list[str]) -> subprocess.Popen[bytes]:
            process = subprocess.Popen(
                [BIN / "airflow", *arguments], env=environment, stdout=log, stderr=log, start_new_session=True
            )
            stack.callback(stop, process)
            return process

        if start(["db", "migrate"]).wait():
            sys.exit(f"Airflow's database could not be made. See {log.name}.")
        servers, announced = [start(arguments) for arguments in SERVERS], False
        while all(server.poll() is None for server in servers):
            if not announced and is_listening(port):
                announce(home, folder, port)
                announced = True
            time.sleep(0.5)
        sys.exit(f"One of Airflow's servers stopped. See {log.name}.")


def airflow_environment(home: Path, portfolios: Path, port: int) -> dict[str, str]:
    # Settings meant for another Airflow, such as its database, must not reach this one.
    inherited = {name: value for name, value in os.environ.items() if not name.startswith("AIRFLOW")}
    return inherited | {
        "AIRFLOW_HOME": str(home),
        "AIRFLOW__API__HOST": "127.0.0.1",
        "AIRFLOW__API__PORT": str(port),
        "AIRFLOW__API__BASE_URL": f"http://127.0.0.1:{port}",
        "AIRFLOW__CORE__DAGS_FOLDER": str(Path(dags.__file__).parent),
        "AIRFLOW__CORE__DAGS_ARE_PAUSED_AT_CREATION": "false",
        "AIRFLOW__CORE__LOAD_EXAMPLES": "false",
        "AIRFLOW__CORE__PARALLELISM": "2",
        "SCOREHOUSE_PORTFOLIOS": str(portfolios),
    }


def announce(home: Path, folder: Path, port: int) -> None:
    passwords = json.loads((home / "simple_auth_manager_passwords.json.generated").read_text())
    print(
        f"\nAirflow is at http://127.0.0.1:{port}\nLog in as admin, with the password {passwords['admin']}\n"
        f"Trigger the nightly DAG with the `date` of a file in {folder / 'drops'}. Ctrl-C stops Airflow.",
        flush=True,
    )


def is_listening(port: int) -> bool:
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


def stop(process: subprocess.Popen[bytes]) -> None:
    """End a server and the workers that it started."""
    if process.returncode == 0:
        return
    with suppress(ProcessLookupError):
        os.killpg(process.pid, signal.SIGTERM)
        with suppress(subprocess.TimeoutExpired):
            process.wait(15)
        os.killpg(process.pid, signal.SIGKILL)


if __name__ == "__main__":
    main()
