"""A PostgreSQL server of our own."""

import os
import shutil
import subprocess
import tempfile
from contextlib import contextmanager
from pathlib import Path

import pytest


@contextmanager
def postgres_server(port=None):
    """Gives what runs a script, through a private socket. A `port` is on loopback, and asks for a password."""
    found = shutil.which("initdb") or max(Path("/usr/lib/postgresql").glob("*/bin/initdb"), default=None)
    if not found:
        (pytest.fail if os.environ.get("CI") else pytest.skip)("PostgreSQL's server is not installed")
    programs = Path(found).resolve().parent
    # PostgreSQL refuses to run as root.
    user = "nobody" if os.geteuid() == 0 else None
    with tempfile.TemporaryDirectory(prefix="scorehouse-postgres-") as folder:
        if user:
            shutil.chown(folder, user)

        def run(program, *arguments, script=""):
            done = subprocess.run(
                [programs / program, *arguments],
                input=script.encode(),
                capture_output=True,
                user=user,
                cwd=folder,
                env={
                    "PGHOST": folder,
                    "PGDATA": f"{folder}/data",
                    "PGUSER": "test",
                    "PGPORT": str(port or 5432),
                    "PGCLIENTENCODING": "UTF8",
                },
            )
            assert done.returncode == 0, done.stderr.decode()
            return done.stdout.decode()

        run(
            "initdb",
            "--username=test",
            "--auth-local=trust",
            "--auth-host=scram-sha-256",
            "--encoding=UTF8",
            "--locale=C",
            "--no-sync",
        )
        address = "127.0.0.1" if port else ""
        settings = f"-c listen_addresses='{address}' -c unix_socket_directories={folder} -c fsync=off"
        run("pg_ctl", "start", "--wait", "--log=log", "-o", settings)
        try:
            yield lambda script: run("psql", "-XqAt", "-v", "ON_ERROR_STOP=1", "postgres", script=script)
        finally:
            run("pg_ctl", "stop", "--mode=immediate")
