"""Load Great Expectations in a process of its own, while this one reads the rows.

Its import takes longer than a small night's work, and on a thread it would hold the interpreter's lock throughout.
"""

import gc
import importlib.util
import socket
import subprocess
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from multiprocessing.connection import Connection
from typing import ParamSpec, TypeVar

_Arguments = ParamSpec("_Arguments")
_Result = TypeVar("_Result")
_helper = ContextVar[Connection | None]("helper", default=None)
# GX loads these where they are installed, for sources of data that the helper never sees.
_UNUSED = ("pyspark", "sqlalchemy", "google", "boto3", "botocore", "azure")


@contextmanager
def loading_aside() -> Iterator[None]:
    """Meanwhile, `aside` calls go to the helper. It ends with this process, even if that is killed."""
    if "great_expectations" in sys.modules:
        yield
        return
    ours, theirs = socket.socketpair()
    with theirs:
        helper = subprocess.Popen(
            [sys.executable, "-P", "-m", __name__, str(theirs.fileno())],
            stdin=subprocess.DEVNULL,
            pass_fds=[theirs.fileno()],
            # Ctrl-C is for the command to answer.
            process_group=0,
        )
    with helper, Connection(ours.detach()) as connection:
        token = _helper.set(connection)
        try:
            yield
        finally:
            _helper.reset(token)
            helper.kill()


def aside(
    function: Callable[_Arguments, _Result], *arguments: _Arguments.args, **options: _Arguments.kwargs
) -> _Result:
    """Call a function that needs GX: in the helper if there is one, and otherwise here."""
    if connection := _helper.get():
        with suppress(EOFError, OSError):
            connection.send((function, arguments, options))
            if answer := connection.recv():
                return answer[0]
    # What failed there fails here too, with its own error.
    return function(*arguments, **options)


def _import_on_first_use(name: str) -> None:
    spec = importlib.util.find_spec(name)
    assert spec and spec.loader
    spec.loader = importlib.util.LazyLoader(spec.loader)
    sys.modules[name] = module = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
    package, _, attribute = name.rpartition(".")
    setattr(sys.modules[package], attribute, module)


def _serve(connection: Connection) -> None:
    gc.disable()
    sys.modules.update(dict.fromkeys(_UNUSED))  # type: ignore[arg-type]
    _import_on_first_use("scipy.stats")
    importlib.import_module("great_expectations")
    gc.freeze()
    gc.enable()
    while True:
        function, arguments, options = connection.recv()
        try:
            connection.send([function(*arguments, **options)])
        except Exception:
            connection.send([])


if __name__ == "__main__":
    with suppress(EOFError, ConnectionError):
        _serve(Connection(int(sys.argv[1])))
