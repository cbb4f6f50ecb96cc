"""A real S3 server on loopback: SeaweedFS, with keys of its own, and nothing that calls out."""

import json
import os
import secrets
import shutil
import socket
import subprocess
import time
from contextlib import ExitStack, suppress
from pathlib import Path

from scorehouse.jobs.storage.clients import RETRY_VARIABLE
from scorehouse.jobs.storage.location import Url

BUCKET = "scorehouse"
_SERVICES = ("master", "volume", "filer", "s3")


def find_weed():
    """On the PATH, or where `make seaweedfs` puts it."""
    return shutil.which("weed") or shutil.which("weed", path=Path(__file__).parents[1] / ".seaweedfs/bin")


def _free_ports(count):
    """Below the range from which clients get theirs, so that none takes one while the server is stopped."""
    ports = []
    with ExitStack() as held:
        while len(ports) < count:
            with suppress(OSError):
                held.enter_context(
                    socket.create_server(("127.0.0.1", port := 12_000 + secrets.randbelow(18_000)))
                )
                ports.append(port)
    return ports


class S3Server:
    """Its `writer` may do anything, and its `reader` only read and list."""

    def __init__(self, folder):
        self.folder, self._process, self._master = Path(folder), None, None
        names = [f"{service}.port{kind}" for service in _SERVICES for kind in ("", ".grpc")]
        self._ports = dict(zip(names, _free_ports(len(names)), strict=True))
        self.port = self._ports["s3.port"]
        self.keys = {
            who: (f"KEY{secrets.token_hex(8)}", secrets.token_hex(20)) for who in ("writer", "reader")
        }
        rights = {"writer": ["Admin", "Read", "Write", "List"], "reader": ["Read", "List"]}
        identities = [
            {"name": who, "credentials": [{"accessKey": key, "secretKey": secret}], "actions": rights[who]}
            for who, (key, secret) in self.keys.items()
        ]
        (self.folder / "s3.json").write_text(json.dumps({"identities": identities}))

    def environment(self, who="writer"):
        """All that a client needs. With or without the keys, it asks no metadata service and reads no ~/.aws."""
        endpoint = f"http://127.0.0.1:{self.port}"
        return {
            "AWS_ACCESS_KEY_ID": self.keys[who][0],
            "AWS_SECRET_ACCESS_KEY": self.keys[who][1],
            "AWS_REGION": "us-east-1",
            "AWS_ENDPOINT_URL": endpoint,
            "AWS_ALLOW_HTTP": "true",
            "AWS_EC2_METADATA_DISABLED": "true",
            "AWS_METADATA_ENDPOINT": endpoint,
            "AWS_SHARED_CREDENTIALS_FILE": str(self.folder / "no-credentials"),
            "AWS_CONFIG_FILE": str(self.folder / "no-config"),
            "NO_PROXY": "127.0.0.1",
            "no_proxy": "127.0.0.1",
            RETRY_VARIABLE: "1",
        }

    def new_prefix(self):
        return Url(f"s3://{BUCKET}") / secrets.token_hex(6)

    def start(self):
        """Returns once it stores objects. This process must already have its `environment`."""
        ports = {name: port for name, port in self._ports.items() if not name.startswith("master")}
        master = f"127.0.0.1:{self._ports['master.port']}.{self._ports['master.port.grpc']}"
        # The master only knows where data lies. It outlives `stop`, since a new one holds up writes for 15 seconds.
        self._master = self._master or self._weed(
            "master",
            {"port": self._ports["master.port"], "port.grpc": self._ports["master.port.grpc"]},
            {"mdir": self.folder, "peers": "none", "telemetry": "false"},
        )
        self._process = self._weed(
            "server",
            {
                "master": "false",
                "master.peers": master,
                "master.telemetry": "false",
                "dir": self.folder,
                **ports,
            },
            {"s3": "true", "s3.config": self.folder / "s3.json", "s3.port.iceberg": 0, "s3.iam": "false"},
            {"volume.max": 100, "volume.minFreeSpace": "100MiB", "volume.preStopSeconds": 0},
            {"filer.localSocket": "filer.sock", "s3.localSocket": "s3.sock"},
        )
        deadline = time.monotonic() + 60
        while self._process.poll() is None and time.monotonic() < deadline:
            with suppress(Exception):
                socket.create_connection(("127.0.0.1", self.port), 1).close()
                # The first write makes the bucket.
                (Url(f"s3://{BUCKET}") / "ready").write_bytes(os.urandom(4096))
                return self
            time.sleep(0.05)
        self.close()
        raise RuntimeError(f"SeaweedFS did not start:\n{(self.folder / 'weed.log').read_text()[-2000:]}")

    def stop(self):
        """Kill the gateway, the index and the data server, with no warning."""
        self._process.kill()
        self._process.wait()

    def close(self):
        for process in (self._process, self._master):
            process.kill()
            process.wait()

    def _weed(self, command, *options):
        given = (f"-{name}={value}" for each in options for name, value in each.items())
        with (self.folder / "weed.log").open("ab") as log:
            return subprocess.Popen(
                [find_weed(), command, "-ip=127.0.0.1", "-ip.bind=127.0.0.1", *given],
                cwd=self.folder,
                env={"HOME": str(self.folder), "GOGC": "400", "WEED_MASTER_VOLUME_GROWTH_COPY_1": "1"},
                stdout=log,
                stderr=log,
            )
