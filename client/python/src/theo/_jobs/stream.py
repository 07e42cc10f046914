"""Carries a job's messages, for either client."""

import asyncio
import threading
from collections.abc import AsyncGenerator, Generator, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from typing import Any

import grpc

from theo._errors import error_of
from theo._jobs.job import Job, T


def run(job: Job[T], channel: grpc.Channel, address: str) -> Generator[T]:
    """Yields what the job completes. Closing the generator cancels the job."""
    with closing(_Stream(job, channel, address)) as stream:
        while (response := stream.receive()) is not None:
            if (item := job.accept(response)) is not None:
                yield item
    job.finish()


async def run_async(job: Job[T], channel: grpc.Channel, address: str) -> AsyncGenerator[T]:
    """As `run`. A thread waits, and the job's callbacks run on the event loop.

    grpc.aio would pack the upload on the loop, and it replaces the reason for a refusal in
    mid-upload with an internal error (github.com/grpc/grpc/issues/36066).
    """
    loop = asyncio.get_running_loop()
    with (
        ThreadPoolExecutor(1, "theo-job") as waiter,
        closing(_Stream(job, channel, address)) as stream,
    ):
        while (response := await loop.run_in_executor(waiter, stream.receive)) is not None:
            if (item := job.accept(response)) is not None:
                yield item
    job.finish()


class _Stream:
    """A thread of gRPC's sends the upload, once the daemon has accepted the setup."""

    def __init__(self, job: Job[Any], channel: grpc.Channel, address: str) -> None:
        self._address = address
        self._answered = threading.Event()
        start: Any = channel.stream_stream(job.method)
        self._call = start(self._requests(job), job.timeout)

    def receive(self) -> bytes | None:
        """None at the end."""
        try:
            response: bytes | None = next(self._call, None)
        except grpc.RpcError as error:
            raise error_of(error.code(), error.details(), self._address) from None
        self._answered.set()
        return response

    def close(self) -> None:
        """Ends any wait in `receive` at once."""
        self._call.cancel()
        self._answered.set()

    def _requests(self, job: Job[Any]) -> Iterator[bytes]:
        yield job.setup
        self._answered.wait()
        yield from job.upload()
