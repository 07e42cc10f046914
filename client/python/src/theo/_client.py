"""The blocking client."""

from __future__ import annotations

import threading
import weakref
from collections import deque
from collections.abc import Generator, Iterator
from contextlib import contextmanager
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


class Client:
    """A connection to the daemon at `address`, "host:port" or "unix:PATH". Thread-safe.

    Without an address it starts a private daemon, which ends with it. Times are in seconds.
    """

    def __init__(
        self, address: str | None = None, *, tls: Tls | None = None, connect_timeout: float = 10
    ) -> None:
        if address is None and tls is not None:
            raise ValueError("TLS needs an address")
        self._daemon = None
        if address is None:
            self._daemon = PrivateDaemon()
            address = self._daemon.address
        self.address = address
        self._channel: grpc.Channel = _connection.open_channel(grpc, address, tls)
        self._subscriptions = weakref.WeakSet[Subscription]()
        try:
            self._limits = self.info(timeout=connect_timeout)
        except BaseException:
            self.close()
            raise

    @overload
    def price(
        self, /, *, timeout: float | None = None, **inputs: Unpack[PriceInputs]
    ) -> Valuations: ...
    @overload
    def price(
        self, frame: pd.DataFrame, /, *, timeout: float | None = None, **inputs: Unpack[PriceInputs]
    ) -> pd.DataFrame: ...
    def price(
        self,
        frame: pd.DataFrame | None = None,
        /,
        *,
        timeout: float | None = None,
        **inputs: Unpack[PriceInputs],
    ) -> Any:
        """Prices arrays, which broadcast, or a frame's rows. A bad value fails its option alone."""
        return self._run(PriceJob(frame, inputs, self._limits), Deadline(timeout))

    @overload
    def implied_vol(
        self, /, *, timeout: float | None = None, **inputs: Unpack[ImpliedVolInputs]
    ) -> ImpliedVols: ...
    @overload
    def implied_vol(
        self,
        frame: pd.DataFrame,
        /,
        *,
        timeout: float | None = None,
        **inputs: Unpack[ImpliedVolInputs],
    ) -> pd.DataFrame: ...
    def implied_vol(
        self,
        frame: pd.DataFrame | None = None,
        /,
        *,
        timeout: float | None = None,
        **inputs: Unpack[ImpliedVolInputs],
    ) -> Any:
        """Finds the vols at which `price` returns the given prices."""
        return self._run(ImpliedVolJob(frame, inputs, self._limits), Deadline(timeout))

    @overload
    def scenario(
        self, /, *, timeout: float | None = None, **inputs: Unpack[ScenarioInputs]
    ) -> Scenarios[Valuations]: ...
    @overload
    def scenario(
        self,
        frame: pd.DataFrame,
        /,
        *,
        timeout: float | None = None,
        **inputs: Unpack[ScenarioInputs],
    ) -> Scenarios[pd.DataFrame]: ...
    def scenario(
        self,
        frame: pd.DataFrame | None = None,
        /,
        *,
        timeout: float | None = None,
        **inputs: Unpack[ScenarioInputs],
    ) -> Any:
        """Prices the options under every combination of the spot, vol and day shifts."""
        return self._run(ScenarioJob(frame, inputs, self._limits), Deadline(timeout))

    def subscribe(self, shard: str = "") -> Subscription:
        """Behind a consistent-hashing proxy, equal shards reach the same daemon."""
        subscription = Subscription(self._channel, self.address, shard)
        self._subscriptions.add(subscription)
        return subscription

    def solve(
        self, a: ArrayLike | SparseMatrix, b: ArrayLike, /, **options: Unpack[SolveOptions]
    ) -> Solution:
        """Solves A x = b, or raises SolveError."""
        (solution,) = self._stream(SolveJob(a, b, options, self._limits))
        return solution

    def simulate(self, case: Case, /, **options: Unpack[GasOptions]) -> Simulation:
        """`case` is a case file, or its contents. The run starts when it is iterated."""
        job = GasJob(case, options, self._limits)
        return Simulation(job, self._stream(job))

    def info(self, *, timeout: float | None = None) -> Info:
        return _connection.parse_info(self._wait(self._start(SERVICE + "GetInfo", b"", timeout)))

    def healthy(self, *, timeout: float | None = 10) -> bool:
        """Whether the daemon answers, and says that it serves."""
        call = self._start(_connection.HEALTH_CHECK, _connection.HEALTH_REQUEST, timeout)
        try:
            return _connection.is_serving(self._wait(call))
        except Error:
            return False

    def close(self) -> None:
        for subscription in list(self._subscriptions):
            subscription.close()
        self._channel.close()
        if self._daemon:
            self._daemon.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def _start(self, method: str, request: bytes, timeout: float | None, shard: str = "") -> Any:
        call: Any = self._channel.unary_unary(method)
        return call.future(request, timeout, _connection.shard_metadata(shard))

    def _wait(self, call: Any) -> bytes:
        try:
            response: bytes = call.result()
        except grpc.RpcError as error:
            raise error_of(error.code(), error.details(), self.address) from None
        return response

    def _run(self, job: Job, deadline: Deadline) -> Any:
        calls: deque[tuple[Part, Any]] = deque()

        def drain(to: int) -> None:
            while len(calls) > to:
                job.accept(calls[0][0], self._wait(calls[0][1]))
                calls.popleft()

        try:
            for part in job.parts():
                request, shard = job.request(part), part.market.underlying
                drain(to=job.max_in_flight - 1)
                calls.append(
                    (part, self._start(SERVICE + job.method, request, deadline.left(), shard))
                )
            drain(to=0)
        finally:
            for _, call in calls:
                call.cancel()
        return job.result()

    def _stream(self, job: StreamJob[T]) -> Generator[T]:
        answered = threading.Event()

        def requests() -> Iterator[bytes]:
            yield job.setup
            answered.wait()
            yield from job.upload()

        start: Any = self._channel.stream_stream(job.method)
        call = start(requests(), job.timeout)
        try:
            for response in call:
                answered.set()
                if (item := job.accept(response)) is not None:
                    yield item
        except grpc.RpcError as error:
            raise error_of(error.code(), error.details(), self.address) from None
        finally:
            call.cancel()
            answered.set()
        job.finish()


class Simulation:
    """A gas run. Iterate for its snapshots; leaving the loop cancels it."""

    def __init__(self, job: GasJob, snapshots: Generator[Snapshot]) -> None:
        self._job, self._snapshots = job, snapshots

    @property
    def result(self) -> GasResult:
        """How the run ended, once its last snapshot has been taken."""
        return self._job.result

    def last(self) -> Snapshot:
        """Runs to the end, and keeps only the last snapshot."""
        for _ in self:
            pass
        return self._job.last_snapshot

    def close(self) -> None:
        self._snapshots.close()

    def __iter__(self) -> Iterator[Snapshot]:
        yield from self._snapshots

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()


class Subscription(BaseSubscription):
    """Chains that the daemon keeps and prices at each tick. Iterate for events. Thread-safe."""

    def __init__(self, channel: grpc.Channel, address: str, shard: str) -> None:
        super().__init__(address)
        self._subscribe: Any = channel.stream_stream(SERVICE + "Subscribe")
        self._metadata = _connection.shard_metadata(shard)
        self._condition = threading.Condition()
        self._call: Any = None
        # Tells the writer of an ended stream that it must take nothing more from the ledger.
        self._streams_ended = 0
        self._thread = threading.Thread(target=self._run, name="theo-subscription", daemon=True)
        self._thread.start()

    def receive(self, timeout: float | None = None) -> Event | None:
        """The next event; None at the end. Raises TimeoutError after `timeout` seconds."""
        with self._condition:
            if not self._condition.wait_for(self._can_receive, timeout):
                raise TimeoutError(f"no event within {timeout} s")
            return self._take_event()

    def close(self) -> None:
        """Stops at once, whatever is unanswered."""
        with self._condition:
            self._end()
            if self._call is not None:
                self._call.cancel()
        self._thread.join()

    def __iter__(self) -> Iterator[Event]:
        while (event := self.receive()) is not None:
            yield event

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    @contextmanager
    def _changing(self) -> Iterator[None]:
        with self._condition:
            self._condition.notify_all()
            yield

    def _run(self) -> None:
        try:
            while self._open():
                pause = self._on_end(*self._read())
                with self._condition:
                    self._condition.wait_for(lambda: self._over, pause)
        except Exception as failure:
            self._end(failure)

    def _open(self) -> bool:
        with self._condition:
            if self._over:
                return False
            self._ledger.rewind()
            self._call = self._subscribe(
                self._requests(self._streams_ended),
                metadata=self._metadata,
            )
            return True

    def _read(self) -> tuple[grpc.StatusCode, str | None]:
        try:
            for response in self._call:
                self._on_response(response)
        except grpc.RpcError as error:
            return error.code(), error.details()
        finally:
            with self._changing():
                self._streams_ended += 1
                self._call.cancel()
        return grpc.StatusCode.OK, None

    def _requests(self, stream: int) -> Iterator[bytes]:
        """gRPC asks for each once the last has gone, so ticks wait and merge in the ledger."""
        while True:
            with self._condition:
                self._condition.wait_for(lambda: self._streams_ended > stream or self._can_write())
                if self._streams_ended > stream or not self._ledger.has_unsent:
                    return
                request = self._ledger.next_request()
            yield request
