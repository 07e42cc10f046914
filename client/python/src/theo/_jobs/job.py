"""A linear or gas job as messages to send and to take in, apart from how they travel."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator
from typing import Any, Generic, TypedDict, TypeVar

import numpy as np
from numpy.typing import ArrayLike, NDArray

from theo._info import Info

T = TypeVar("T")

_CHUNK_BYTES = 1 << 20
# Room for the tags and lengths around a chunk.
_FRAMING_BYTES = 64


class JobOptions(TypedDict, total=False):
    # Told the count of jobs ahead, while the job waits its turn.
    on_queued: Callable[[int], object] | None
    # Seconds for the whole job.
    timeout: float | None


class Job(ABC, Generic[T]):
    """Checks its inputs when it is made, as gRPC would hide an exception from `upload`."""

    method: str
    # The first message. The daemon answers it at once, or refuses the job.
    setup: bytes

    def __init__(self, options: JobOptions, keywords: type, info: Info) -> None:
        if unknown := options.keys() - keywords.__annotations__.keys():
            raise TypeError(f"unexpected keyword {min(unknown)!r}")
        self.timeout = options.get("timeout")
        self._on_queued = options.get("on_queued") or (lambda _: None)
        self._chunk_bytes = min(_CHUNK_BYTES, info.max_message_bytes - _FRAMING_BYTES)

    @abstractmethod
    def upload(self) -> Iterator[bytes]:
        """The messages after the first, each made only when it is asked for."""

    @abstractmethod
    def accept(self, response: bytes) -> T | None:
        """Returns what this message completes, if anything."""

    @abstractmethod
    def finish(self) -> None:
        """Called once the stream has ended well. Raises unless the job has succeeded too."""


def real_array(name: str, value: ArrayLike) -> NDArray[Any]:
    """Copies no array, whatever its type or layout."""
    if np.ma.is_masked(value):
        raise ValueError(f"{name} has masked values")
    array = np.asarray(value)
    if array.dtype.kind not in "biuf":
        raise ValueError(f"{name} must hold real numbers, not {array.dtype}")
    return array


def blocks(array: NDArray[Any], max_values: int) -> Iterator[NDArray[Any]]:
    """Views that cover `array` in row-major order."""
    if array.size == 0:
        return
    rows = max_values // (array.size // len(array))
    if rows == 0:
        for row in array:
            yield from blocks(row, max_values)
    else:
        yield from (array[first : first + rows] for first in range(0, len(array), rows))
