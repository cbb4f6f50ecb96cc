"""A night on an object store, against the same night in a folder. The S3 server shares this machine's cores."""

import asyncio
import json
import os
import shutil
import tempfile
import threading
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from unittest.mock import patch

from benchmarks.speed.commands import first_night
from benchmarks.speed.portfolio import SCOREHOUSE, Bench, run
from benchmarks.speed.timing import Timing, Work, take_turns
from tests.object_store import S3Server

_SMALL_ROWS, _DELAY_MS = 100_000, 30


def nights(bench: Bench, turns: int, rows: int) -> Iterator[Timing]:
    trained = bench.trained("scorecard")
    with tempfile.TemporaryDirectory(dir=bench.folder) as folder:
        server = S3Server(folder)
        with patch.dict(os.environ, server.environment()):
            server.start()
            try:
                far = {"AWS_ENDPOINT_URL": f"http://127.0.0.1:{delaying(server.port, _DELAY_MS / 1000)}"}
                for size, stores in (
                    (rows, {"S3": {}}),
                    (_SMALL_ROWS, {"S3": {}, f"S3, {_DELAY_MS} ms away": far}),
                ):
                    source = bench.data(size)
                    works = {
                        name: _on_a_store(server, trained, source, turns, way) for name, way in stores.items()
                    }
                    sides = take_turns({"a folder": first_night(bench, trained, source), **works}, turns)
                    yield Timing("A night by its warehouse, Parquet", size, sides)
            finally:
                server.close()


def _on_a_store(
    server: S3Server, trained: Path, source: Path, turns: int, environment: dict[str, str]
) -> Work:
    """Each turn has a copy of its own, made beforehand."""
    copies = []
    for prefix in (server.new_prefix() for _ in range(turns)):
        folder = shutil.copytree(trained, server.folder / f"portfolio-{prefix.name}")
        run([SCOREHOUSE, "copy", "--to", prefix], folder)
        config = folder / "scorehouse.yaml"
        config.write_text(json.dumps({**json.loads(config.read_text()), "warehouse": str(prefix)}))
        copies.append((folder, prefix))

    def night() -> None:
        folder, prefix = copies.pop()
        output = run(
            [SCOREHOUSE, "score", "--date", "2026-01-31", "--input", source], folder, os.environ | environment
        )
        if not ((prefix / "reports/monitoring.html").exists() and (prefix / "drift/_delta_log").exists()):
            raise RuntimeError(f"The night was not whole:\n{output}")

    return night


def delaying(port: int, seconds: float) -> int:
    """Another port on loopback, which passes requests to this one, each after a delay."""

    async def relay(client: asyncio.StreamReader, to_client: asyncio.StreamWriter) -> None:
        server, to_server = await asyncio.open_connection("127.0.0.1", port)
        answered = True

        async def pump(reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
            nonlocal answered
            with suppress(ConnectionError):
                while data := await reader.read(1 << 20):
                    begins_request, answered = answered and reader is client, reader is server
                    await asyncio.sleep(seconds if begins_request else 0)
                    writer.write(data)
                    await writer.drain()
            writer.close()

        await asyncio.gather(pump(client, to_server), pump(server, to_client))

    loop = asyncio.new_event_loop()
    listener = loop.run_until_complete(asyncio.start_server(relay, "127.0.0.1", 0))
    threading.Thread(target=loop.run_forever, daemon=True).start()
    return listener.sockets[0].getsockname()[1]
