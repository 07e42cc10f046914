"""What a gas run gives."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray


@dataclass(frozen=True)
class GasProgress:
    step: int
    time: float
    time_step: float
    end_time: float


@dataclass(frozen=True)
class GasCheckpoint:
    """A saved state, from which a run goes on as if it had never stopped. It can be pickled."""

    # A pickle names the class by this, and must outlive any move of the file.
    __module__ = "theo"

    step: int
    time: float
    state_version: int
    state: bytes | bytearray = field(repr=False)


@dataclass(frozen=True, eq=False)
class GasSnapshot:
    step: int
    time: float
    # By name, in the run's precision, and indexed [z, y, x].
    fields: Mapping[str, NDArray[np.floating[Any]]] = field(repr=False)
    # The lengths of the whole box along x, y and z.
    size: tuple[float, float, float]
    checkpoint: GasCheckpoint | None

    def __getitem__(self, name: str) -> NDArray[np.floating[Any]]:
        if name not in self.fields:
            raise KeyError(f"{name!r} is not among the fields asked for, {list(self.fields)}")
        return self.fields[name]

    def centers(self, axis: Literal["x", "y", "z"]) -> NDArray[np.float64]:
        """The coordinates of the cells' centres along an axis."""
        index = ("x", "y", "z").index(axis)
        cells = next(iter(self.fields.values())).shape[2 - index]
        width: float = self.size[index] / cells
        return (np.arange(cells, dtype=np.float64) + 0.5) * width


@dataclass(frozen=True)
class GasResult:
    # "finished" or "step_limit", except in a GasError.
    status: str
    # Of the last good state.
    step: int
    time: float
    # The (x, y, z) of the first cell that turned unphysical, if one did.
    cell: tuple[int, int, int] | None
    # What went wrong, and any change of hardware with its reason.
    detail: str
    backend: str
    # True where the volume passed through the GPU in slabs.
    streamed: bool
    solve_seconds: float


class GasError(ArithmeticError):
    """The gas turned unphysical. `snapshot` shows the last good state."""

    def __init__(self, result: GasResult, snapshot: GasSnapshot | None) -> None:
        super().__init__(result, snapshot)
        self.result = result
        self.snapshot = snapshot

    def __str__(self) -> str:
        return f"{self.result.status}: {self.result.detail}"
