"""The dense linear solver's job."""

from array import array
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from typing import Any, Literal, Protocol, runtime_checkable

import numpy as np
from numpy.typing import ArrayLike, NDArray

from theo import _enums, _wire
from theo._errors import data_loss
from theo._info import Info, backend_name
from theo._jobs.job import Job, JobOptions, blocks, real_array
from theo.v1 import linear_pb2 as pb

# Two indices and a value.
_BYTES_PER_ENTRY = 5 + 5 + 8


@runtime_checkable
class SparseMatrix(Protocol):
    """A sparse array or matrix of SciPy's."""

    @property
    def shape(self) -> tuple[int, ...]: ...

    def tocoo(self) -> Any: ...


@dataclass(frozen=True)
class LinearProgress:
    method: str
    iterations: int
    # The method's own estimate. None for "lu", which has none.
    relative_residual: float | None


@dataclass(frozen=True, eq=False)
class LinearSolution:
    # In the shape of b.
    x: NDArray[np.float64] = field(repr=False)
    # "converged", except in a LinearError.
    status: str
    # The method that gave x, and where it ran.
    method: str
    backend: str
    iterations: int
    restarts: int
    # |b - A x| / |b| in the 2-norm, recomputed in double.
    relative_residual: float
    # The methods' own estimates of that, after each iteration.
    relative_residuals: NDArray[np.float64] = field(repr=False)
    # Any change of method or of hardware, and its reason.
    detail: str
    solve_seconds: float


class LinearError(ArithmeticError):
    """The solve ran and failed. `attempt` has the reason, the history and the best x found."""

    def __init__(self, attempt: LinearSolution) -> None:
        super().__init__(attempt)
        self.attempt = attempt

    def __str__(self) -> str:
        attempt = self.attempt
        return (
            f"{attempt.status}: {attempt.method} ended at a relative residual of "
            f"{attempt.relative_residual:.3g} after {attempt.iterations} iterations"
            + (f" ({attempt.detail})" if attempt.detail else "")
        )


class SolveOptions(JobOptions, total=False):
    method: Literal["auto", "bicg", "bicgstab", "lu"]
    preconditioner: Literal["none", "jacobi"] | None
    precision: Literal["double", "mixed"]
    tolerance: float
    max_iterations: int | None
    on_progress: Callable[[LinearProgress], object] | None


class LinearJob(Job[LinearSolution]):
    method = "/theo.v1.LinearService/Solve"

    def __init__(
        self, a: ArrayLike | SparseMatrix, b: ArrayLike, options: SolveOptions, info: Info
    ) -> None:
        super().__init__(options, SolveOptions, info)
        matrix = a if isinstance(a, SparseMatrix) else real_array("A", a)
        if len(matrix.shape) != 2 or not 0 < matrix.shape[0] == matrix.shape[1]:
            raise ValueError(f"A must be square and not empty, but its shape is {matrix.shape}")
        size = matrix.shape[0]
        self._b = real_array("b", b)
        if self._b.shape not in ((size,), (size, 1)):
            raise ValueError(f"b must have the shape ({size},) or ({size}, 1), not {self._b.shape}")
        if isinstance(matrix, SparseMatrix):
            coo = matrix.tocoo()
            self._matrix = self._entries(coo.row, coo.col, real_array("A", coo.data))
        else:
            self._matrix = self._values("matrix", matrix)
        setup = pb.LinearSetup(size=size, settings=_settings(options))
        self.setup = pb.SolveRequest(setup=setup).SerializeToString()
        self._on_progress = options.get("on_progress") or (lambda _: None)
        self._residuals = array("d")
        self._x = array("d")
        self._solution: LinearSolution | None = None

    def upload(self) -> Iterator[bytes]:
        yield from self._matrix
        yield from self._values("rhs", self._b)
        yield pb.SolveRequest(end={}).SerializeToString()

    def accept(self, response: bytes) -> LinearSolution | None:
        message = pb.SolveResponse.FromString(response)
        match message.WhichOneof("part"):
            case "queued":
                self._on_queued(message.queued.jobs_ahead)
            case "progress":
                estimates = message.progress.relative_residuals
                self._residuals.extend(estimates)
                method = _enums.word(pb.LinearMethod, message.progress.method)
                latest = estimates[-1] if estimates else None
                self._on_progress(LinearProgress(method, len(self._residuals), latest))
            case "solution":
                self._x.extend(message.solution.values)
            case "result":
                self._solution = self._conclude(message.result)
                return self._solution
        return None

    def finish(self) -> None:
        if self._solution is None:
            raise data_loss("no result")
        if self._solution.status != "converged":
            raise LinearError(self._solution)

    def _values(self, part: str, values: NDArray[Any]) -> Iterator[bytes]:
        for block in blocks(values, self._chunk_bytes // 8):
            column = _wire.packed(pb.Values, "values", np.asarray(block, np.float64))
            yield b"".join(_wire.nested(pb.SolveRequest, part, column))

    def _entries(
        self, rows: NDArray[Any], columns: NDArray[Any], values: NDArray[Any]
    ) -> Iterator[bytes]:
        count = self._chunk_bytes // _BYTES_PER_ENTRY
        # A matrix of zeros is one message without entries.
        for first in range(0, max(1, len(values)), count):
            chunk = slice(first, first + count)
            pieces = [
                *_wire.packed(pb.MatrixEntries, "rows", _wire.varints(rows[chunk])),
                *_wire.packed(pb.MatrixEntries, "columns", _wire.varints(columns[chunk])),
                *_wire.packed(pb.MatrixEntries, "values", np.asarray(values[chunk], np.float64)),
            ]
            yield b"".join(_wire.nested(pb.SolveRequest, "entries", pieces))

    def _conclude(self, result: pb.LinearResult) -> LinearSolution:
        x = np.array(self._x)
        if x.size == 0 and result.status != pb.LINEAR_STATUS_CONVERGED:
            x = np.full(self._b.size, np.nan)
        if x.size != self._b.size:
            raise data_loss(f"{x.size} values of x in place of {self._b.size}")
        return LinearSolution(
            x=x.reshape(self._b.shape),
            status=_enums.word(pb.LinearStatus, result.status),
            method=_enums.word(pb.LinearMethod, result.method),
            backend=backend_name(result.backend),
            iterations=result.iterations,
            restarts=result.restarts,
            relative_residual=result.relative_residual,
            relative_residuals=np.array(self._residuals),
            detail=result.detail,
            solve_seconds=result.solve_seconds,
        )


def _settings(options: SolveOptions) -> pb.LinearSettings:
    max_iterations = options.get("max_iterations")
    if max_iterations is not None and max_iterations < 1:
        raise ValueError(f"max_iterations must be 1 or more, not {max_iterations}")
    return pb.LinearSettings(
        method=_enums.code(pb.LinearMethod, "method", options.get("method")),
        preconditioner=_enums.code(
            pb.Preconditioner, "preconditioner", options.get("preconditioner")
        ),
        precision=_enums.code(pb.LinearPrecision, "precision", options.get("precision")),
        tolerance=options.get("tolerance"),
        max_iterations=max_iterations,
    )
