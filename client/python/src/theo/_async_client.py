"""The asyncio client."""

from __future__ import annotations

import asyncio
import weakref
from collections import deque
from collections.abc import AsyncGenerator, AsyncIterator, Callable, Iterator
from contextlib import aclosing, contextmanager, suppress
from typing import TYPE_CHECKING, Any, Self, Unpack, overload

import grpc
from numpy.typing import ArrayLike

from theo import _connection
from theo._connection import SERVICE, Deadline, Tls
from theo._daemon import PrivateDaemon
from theo._errors import Error, error_of
from theo._events import Event
from theo._gas import GasJob, GasOptions, GasResult, Snapshot
from theo._gas_case import Case
from theo._inputs import ImpliedVolInputs, PriceInputs, ScenarioInputs
from theo._jobs import ImpliedVolJob, Job, PriceJob, ScenarioJob
from theo._linear import Solution, SolveJob, SolveOptions, SparseMatrix
from theo._results import ImpliedVols, Info, Scenarios, Valuations
from theo._stream_job import StreamJob, T
from theo._subscription import BaseSubscription
from theo._table import Part

if TYPE_CHECKING:
    import pandas as pd


class AsyncClient:
    """Client, for asyncio. Make it with `await AsyncClient.connect(...)`, or use `async with`."""

    def __init__(
        self, address: str | None = None, *, tls: Tls | None = None, connect_timeout: float = 10
    ) -> None:
        if address is None and tls is not None:
            raise ValueError("TLS needs an address")
        # Empty until a private daemon has started.
        self.address = address or ""
        self._private = address is None
        self._tls = tls
        self._connect_timeout = connect_timeout
        self._daemon: PrivateDaemon | None = None
        self._channel: grpc.aio.Channel | None = None
        self._subscriptions = weakref.WeakSet[AsyncSubscription]()

    @classmethod
    async def connect(
        cls, address: str | None = None, *, tls: Tls | None = None, connect_timeout: float = 10
    ) -> Self:
        return await cls(address, tls=tls, connect_timeout=connect_timeout).__aenter__()

    @overload
    async def price(
        self, /, *, timeout: float | None = None, **inputs: Unpack[PriceInputs]
    ) -> Valuations: ...
    @overload
    async def price(
        self, frame: pd.DataFrame, /, *, timeout: float | None = None, **inputs: Unpack[PriceInputs]
    ) -> pd.DataFrame: ...
    async def price(
        self,
        frame: pd.DataFrame | None = None,
        /,
        *,
        timeout: float | None = None,
        **inputs: Unpack[PriceInputs],
    ) -> Any:
        """Prices arrays, which broadcast, or a frame's rows. A bad value fails its option alone."""
        return await self._run(PriceJob(frame, inputs, self._limits), Deadline(timeout))

    @overload
    async def implied_vol(
        self, /, *, timeout: float | None = None, **inputs: Unpack[ImpliedVolInputs]
    ) -> ImpliedVols: ...
    @overload
    async def implied_vol(
        self,
        frame: pd.DataFrame,
        /,
        *,
        timeout: float | None = None,
        **inputs: Unpack[ImpliedVolInputs],
    ) -> pd.DataFrame: ...
    async def implied_vol(
        self,
        frame: pd.DataFrame | None = None,
        /,
        *,
        timeout: float | None = None,
        **inputs: Unpack[ImpliedVolInputs],
    ) -> Any:
        """Finds the vols at which `price` returns the given prices."""
        return await self._run(ImpliedVolJob(frame, inputs, self._limits), Deadline(timeout))

    @overload
    async def scenario(
        self, /, *, timeout: float | None = None, **inputs: Unpack[ScenarioInputs]
    ) -> Scenarios[Valuations]: ...
    @overload
    async def scenario(
        self,
        frame: pd.DataFrame,
        /,
        *,
        timeout: float | None = None,
        **inputs: Unpack[ScenarioInputs],
    ) -> Scenarios[pd.DataFrame]: ...
    async def scenario(
        self,
        frame: pd.DataFrame | None = None,
        /,
        *,
        timeout: float | None = None,
        **inputs: Unpack[ScenarioInputs],
    ) -> Any:
        """Prices the options under every combination of the spot, vol and day shifts."""
        return await self._run(ScenarioJob(frame, inputs, self._limits), Deadline(timeout))

    def subscribe(self, shard: str = "") -> AsyncSubscription:
        """Behind a consistent-hashing proxy, equal shards reach the same daemon."""
        subscription = AsyncSubscription(self._connected(), self.address, shard)
        self._subscriptions.add(subscription)
        return subscription

    async def solve(
        self, a: ArrayLike | SparseMatrix, b: ArrayLike, /, **options: Unpack[SolveOptions]
    ) -> Solution:
        """Solves A x = b, or raises SolveError."""
        (solution,) = [item async for item in self._stream(SolveJob(a, b, options, self._limits))]
        return solution

    def simulate(self, case: Case, /, **options: Unpack[GasOptions]) -> AsyncSimulation:
        """`case` is a case file, or its contents. The run starts when it is iterated."""
        job = GasJob(case, options, self._limits)
        return AsyncSimulation(job, self._stream(job))

    async def info(self, *, timeout: float | None = None) -> Info:
        call = self._start(SERVICE + "GetInfo", b"", timeout)
        return _connection.parse_info(await self._wait(call))

    async def healthy(self, *, timeout: float | None = 10) -> bool:
        """Whether the daemon answers, and says that it serves."""
        call = self._start(_connection.HEALTH_CHECK, _connection.HEALTH_REQUEST, timeout)
        try:
            return _connection.is_serving(await self._wait(call))
        except Error:
            return False

    async def close(self) -> None:
        for subscription in list(self._subscriptions):
            await subscription.close()
        channel, self._channel = self._channel, None
        if channel is not None:
            await channel.close()
        if self._daemon:
            await asyncio.to_thread(self._daemon.close)

    async def __aenter__(self) -> Self:
        if self._channel is None:
            try:
                await self._connect()
            except BaseException:
                await self.close()
                raise
        return self

    async def __aexit__(self, *_: object) -> None:
        await self.close()

    async def _connect(self) -> None:
        if self._private:
            self._daemon = await asyncio.to_thread(PrivateDaemon)
            self.address = self._daemon.address
        self._channel = _connection.open_channel(grpc.aio, self.address, self._tls)
        self._info = await self.info(timeout=self._connect_timeout)

    def _connected(self) -> grpc.aio.Channel:
        if self._channel is None:
            raise RuntimeError("the client is not connected: use `async with` or `connect`")
        return self._channel

    @property
    def _limits(self) -> Info:
        self._connected()
        return self._info

    def _start(self, method: str, request: bytes, timeout: float | None, shard: str = "") -> Any:
        call: Any = self._connected().unary_unary(method)
        return call(request, timeout=timeout, metadata=_connection.shard_metadata(shard))

    async def _wait(self, call: Any) -> bytes:
        try:
            response: bytes = await call
        except grpc.aio.AioRpcError as error:
            raise error_of(error.code(), error.details(), self.address) from None
        return response

    async def _run(self, job: Job, deadline: Deadline) -> Any:
        calls: deque[tuple[Part, Any]] = deque()

        async def drain(to: int) -> None:
            while len(calls) > to:
                job.accept(calls[0][0], await self._wait(calls[0][1]))
                calls.popleft()

        try:
            for part in job.parts():
                request, shard = job.request(part), part.market.underlying
                await drain(to=job.max_in_flight - 1)
                calls.append(
                    (part, self._start(SERVICE + job.method, request, deadline.left(), shard))
                )
                # The call leaves only once the event loop has had a turn.
                await asyncio.sleep(0)
            await drain(to=0)
        finally:
            for _, call in calls:
                call.cancel()
        return job.result()

    async def _stream(self, job: StreamJob[T]) -> AsyncGenerator[T]:
        answered = asyncio.Event()

        async def requests() -> AsyncIterator[bytes]:
            yield job.setup
            await answered.wait()
            for request in job.upload():
                yield request

        start: Any = self._connected().stream_stream(job.method)
        call = start(requests(), timeout=job.timeout)
        try:
            async for response in call:
                answered.set()
                if (item := job.accept(response)) is not None:
                    yield item
        except grpc.aio.AioRpcError as error:
            raise error_of(error.code(), error.details(), self.address) from None
        except asyncio.CancelledError:
            # gRPC also raises this where the client was closed or the other end cancelled the call.
            if (task := asyncio.current_task()) and task.cancelling():
                raise
            raise Error(grpc.StatusCode.CANCELLED, "the job was cancelled") from None
        finally:
            call.cancel()
            answered.set()
        job.finish()


class AsyncSimulation:
    """Simulation, for asyncio."""

    def __init__(self, job: GasJob, snapshots: AsyncGenerator[Snapshot]) -> None:
        self._job, self._snapshots = job, snapshots

    @property
    def result(self) -> GasResult:
        """How the run ended, once its last snapshot has been taken."""
        return self._job.result

    async def last(self) -> Snapshot:
        """Runs to the end, and keeps only the last snapshot."""
        async for _ in self:
            pass
        return self._job.last_snapshot

    async def close(self) -> None:
        await self._snapshots.aclose()

    async def __aiter__(self) -> AsyncIterator[Snapshot]:
        async with aclosing(self._snapshots):
            async for snapshot in self._snapshots:
                yield snapshot

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        await self.close()


class AsyncSubscription(BaseSubscription):
    """Subscription, for asyncio. Its input methods never wait, so they are not coroutines."""

    def __init__(self, channel: grpc.aio.Channel, address: str, shard: str) -> None:
        super().__init__(address)
        self._subscribe: Any = channel.stream_stream(SERVICE + "Subscribe")
        self._metadata = _connection.shard_metadata(shard)
        self._changed = asyncio.Event()
        self._task = asyncio.create_task(self._run(), name="theo-subscription")

    async def receive(self, timeout: float | None = None) -> Event | None:
        """The next event; None at the end. Raises TimeoutError after `timeout` seconds."""
        async with asyncio.timeout(timeout):
            await self._wait_for(self._can_receive)
        return self._take_event()

    async def close(self) -> None:
        """Stops at once, whatever is unanswered."""
        self._end()
        self._task.cancel()
        await asyncio.wait([self._task])

    async def __aiter__(self) -> AsyncIterator[Event]:
        while (event := await self.receive()) is not None:
            yield event

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        await self.close()

    @contextmanager
    def _changing(self) -> Iterator[None]:
        self._changed.set()
        yield

    async def _wait_for(self, holds: Callable[[], bool]) -> None:
        while not holds():
            self._changed.clear()
            await self._changed.wait()

    async def _run(self) -> None:
        try:
            while not self._over:
                await asyncio.sleep(self._on_end(*await self._stream()))
        except Exception as failure:
            self._end(failure)
        finally:
            self._end()

    async def _stream(self) -> tuple[grpc.StatusCode, str | None]:
        self._ledger.rewind()
        call = self._subscribe(metadata=self._metadata)
        writer = asyncio.create_task(self._write(call))
        try:
            async for response in call:
                self._on_response(response)
        except grpc.aio.AioRpcError as error:
            return error.code(), error.details()
        except asyncio.CancelledError:
            # gRPC also raises this where the other end cancelled the call.
            if self._task.cancelling():
                raise
            return grpc.StatusCode.CANCELLED, "the stream was cancelled"
        finally:
            writer.cancel()
            call.cancel()
        return grpc.StatusCode.OK, None

    async def _write(self, call: Any) -> None:
        # The reader learns why a stream has ended.
        with suppress(grpc.aio.AioRpcError, asyncio.InvalidStateError):
            while True:
                await self._wait_for(self._can_write)
                if not self._ledger.has_unsent:
                    await call.done_writing()
                    return
                await call.write(self._ledger.next_request())
