"""A daemon of the program's own."""

import os
import re
import selectors
import shutil
import subprocess
import sys
import tempfile
import weakref
from collections.abc import Sequence
from pathlib import Path
from typing import Self

import grpc

from theo._errors import Error

_STOP_SECONDS = 10


class PrivateDaemon:
    """A theod on a unix socket that only this user can reach.

    It stops on `close`, and by itself when this process ends in any way; either way it leaves no
    file. Without `program`, it is $THEOD, else theod beside the interpreter, else theod on PATH.
    """

    def __init__(
        self,
        arguments: Sequence[str] = (),
        *,
        program: str | os.PathLike[str] | None = None,
        start_timeout: float = 60,
    ) -> None:
        program = _find_program() if program is None else os.fspath(program)
        folder = tempfile.mkdtemp(prefix="theo-", dir=_temporary_folder())
        self.address = f"unix:{folder}/theod.sock"
        try:
            # It exits when its input ends. In a session of its own, it survives a signal to our
            # process group and can clean up.
            self._process = subprocess.Popen(
                [program, "--private", "--listen", self.address, *arguments],
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                start_new_session=True,
            )
        except BaseException:
            os.rmdir(folder)
            raise
        self._stop = weakref.finalize(self, _stop, self._process, folder, os.getpid())
        try:
            _await_ready(self._process, program, start_timeout)
        except BaseException:
            self._process.kill()
            self.close()
            raise

    @property
    def pid(self) -> int:
        return self._process.pid

    def close(self) -> None:
        self._stop()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()


def _find_program() -> str:
    if named := os.environ.get("THEOD"):
        if shutil.which(os.path.abspath(named)) is None:
            raise FileNotFoundError(f"$THEOD is {named}, which is not a program")
        return os.path.abspath(named)
    found = shutil.which("theod", path=Path(sys.executable).parent) or shutil.which("theod")
    if found is None:
        raise FileNotFoundError("theod is not on PATH: set $THEOD, or give a daemon's address")
    return found


def _temporary_folder() -> str:
    """One where a socket has an address of at most 107 bytes that needs no escaping."""
    folder = tempfile.gettempdir()
    return folder if re.fullmatch(r"/[A-Za-z0-9/._-]{0,79}", folder) else "/tmp"


def _await_ready(process: subprocess.Popen[bytes], program: str, timeout: float) -> None:
    assert process.stdout is not None
    with selectors.DefaultSelector() as selector:
        selector.register(process.stdout, selectors.EVENT_READ)
        if not selector.select(timeout):
            message = f"{program} was not ready within {timeout} s"
            raise Error(grpc.StatusCode.DEADLINE_EXCEEDED, message)
    if not process.stdout.readline().startswith(b"theod ready "):
        raise Error(grpc.StatusCode.UNAVAILABLE, f"{program} ended before it was ready")


def _stop(process: subprocess.Popen[bytes], folder: str, owner: int) -> None:
    if os.getpid() != owner:
        return
    # Ending its input is not enough where a forked child holds the pipe too.
    process.terminate()
    try:
        process.communicate(timeout=_STOP_SECONDS)
    except subprocess.TimeoutExpired:
        process.kill()
        process.communicate()
    shutil.rmtree(folder, ignore_errors=True)
