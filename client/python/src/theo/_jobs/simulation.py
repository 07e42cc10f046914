"""A gas run in the caller's hands."""

from collections.abc import AsyncGenerator, AsyncIterator, Generator, Iterator
from contextlib import aclosing
from typing import Generic, Self, TypeVar

from theo._jobs.gas import GasJob
from theo._jobs.gas_results import GasResult, GasSnapshot

Snapshots = TypeVar("Snapshots")


class _BaseSimulation(Generic[Snapshots]):
    def __init__(self, job: GasJob, snapshots: Snapshots) -> None:
        self._job, self._snapshots = job, snapshots

    @property
    def result(self) -> GasResult:
        """How the run ended, once its last snapshot has been taken."""
        return self._job.result


class Simulation(_BaseSimulation[Generator[GasSnapshot]]):
    """A gas run. Iterate for its snapshots; leaving the loop cancels it."""

    def last(self) -> GasSnapshot:
        """Runs to the end, and keeps only the last snapshot."""
        for _ in self:
            pass
        return self._job.last_snapshot

    def close(self) -> None:
        self._snapshots.close()

    def __iter__(self) -> Iterator[GasSnapshot]:
        yield from self._snapshots

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()


class AsyncSimulation(_BaseSimulation[AsyncGenerator[GasSnapshot]]):
    """Simulation, for asyncio."""

    async def last(self) -> GasSnapshot:
        """Runs to the end, and keeps only the last snapshot."""
        async for _ in self:
            pass
        return self._job.last_snapshot

    async def close(self) -> None:
        await self._snapshots.aclose()

    async def __aiter__(self) -> AsyncIterator[GasSnapshot]:
        async with aclosing(self._snapshots):
            async for snapshot in self._snapshots:
                yield snapshot

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        await self.close()
