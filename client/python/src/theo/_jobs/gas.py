"""The gas solver's job."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any, Literal

import numpy as np
from numpy.typing import ArrayLike, NDArray

from theo import _enums, _wire
from theo._errors import data_loss
from theo._info import Info, backend_name
from theo._jobs.gas_case import Case, read_case
from theo._jobs.gas_results import GasCheckpoint, GasError, GasProgress, GasResult, GasSnapshot
from theo._jobs.job import Job, JobOptions, blocks, real_array
from theo.v1 import gas_case_pb2
from theo.v1 import gas_pb2 as pb

Field = Literal[
    "density",
    "velocity_x",
    "velocity_y",
    "velocity_z",
    "pressure",
    "gamma",
    "reactant",
    "cell_type",
    "temperature",
]


class SimulateOptions(JobOptions, total=False):
    # Whole fields, indexed [z, y, x], in place of what the case's regions paint.
    fields: Mapping[Field, ArrayLike]
    # What each snapshot holds; by default, all. "velocity" stands for its three components.
    snapshot_fields: Sequence[Field | Literal["velocity"]]
    checkpoints: bool
    resume: GasCheckpoint | None
    on_progress: Callable[[GasProgress], object] | None


class GasJob(Job[GasSnapshot]):
    method = "/theo.v1.GasService/Simulate"

    def __init__(self, case: Case, options: SimulateOptions, info: Info) -> None:
        super().__init__(options, SimulateOptions, info)
        self._case, case_fields = read_case(case)
        fields = options.get("fields", {})
        if not isinstance(fields, Mapping):
            raise TypeError(
                "fields must map names to arrays; to choose the output, use snapshot_fields"
            )
        self._resume = options.get("resume")
        # A saved state has taken the place of the case's own fields.
        given = [*(() if self._resume else case_fields.items()), *fields.items()]
        self._uploads = {
            _enums.code(pb.GasField, "a whole field", name): _whole_field(name, values, self._case)
            for name, values in given
        }
        self._snapshot_fields = _field_codes(
            options.get("snapshot_fields", list(_enums.words(pb.GasField)))
        )
        setup = pb.GasSetup(
            gas_case=self._case,
            uploaded_fields=self._uploads,
            snapshot_fields=self._snapshot_fields,
            checkpoints=options.get("checkpoints", False),
        )
        if saved := self._resume:
            setup.resume.step, setup.resume.time = saved.step, saved.time
            setup.resume.state_version = saved.state_version
            setup.resume.state_bytes = len(saved.state)
        self.setup = pb.SimulateRequest(setup=setup).SerializeToString()
        self._on_progress = options.get("on_progress") or (lambda _: None)
        self._open: _OpenSnapshot | None = None
        self._result: GasResult | None = None
        self._latest: GasSnapshot | None = None

    @property
    def result(self) -> GasResult:
        if self._result is None:
            raise RuntimeError("the run has no result, as it has not come to its end")
        if self._result.status not in ("finished", "step_limit"):
            raise GasError(self._result, self._latest)
        return self._result

    @property
    def last_snapshot(self) -> GasSnapshot:
        """Raises as `result` does, so that no earlier state passes for the last."""
        step = self.result.step
        if self._latest is None or self._latest.step != step:
            raise data_loss("no snapshot of the last state")
        return self._latest

    def upload(self) -> Iterator[bytes]:
        for code, values in self._uploads.items():
            yield from self._chunks(code, values)
        state = memoryview(self._resume.state if self._resume else b"")
        for first in range(0, len(state), self._chunk_bytes):
            piece = state[first : first + self._chunk_bytes]
            yield b"".join(_wire.nested(pb.SimulateRequest, "state", [piece]))
        yield pb.SimulateRequest(end={}).SerializeToString()

    def accept(self, response: bytes) -> GasSnapshot | None:
        message, bulk = _wire.split(pb.SimulateResponse, response, "field", "state")
        for chunk in bulk["field"]:
            self._opened().add_chunk(chunk)
        for piece in bulk["state"]:
            self._opened().add_state(piece)
        match message.WhichOneof("part"):
            case "queued":
                self._on_queued(message.queued.jobs_ahead)
            case "progress":
                now = message.progress
                self._on_progress(
                    GasProgress(now.step, now.time, now.time_step, self._case.end_time)
                )
            case "snapshot":
                self._open = _OpenSnapshot(message.snapshot, self._case, self._snapshot_fields)
            case "snapshot_end":
                self._latest, self._open = self._opened().close(), None
                return self._latest
            case "result":
                self._result = _result(message.result)
        return None

    def finish(self) -> None:
        if self._result is None or self._open is not None:
            raise data_loss("no result" if self._result is None else "part of a snapshot")
        _ = self.result

    def _chunks(self, code: pb.GasField, values: NDArray[Any]) -> Iterator[bytes]:
        column, dtype = ("floats", "f4") if values.dtype == np.float32 else ("doubles", "f8")
        first_cell = 0
        for block in blocks(values, self._chunk_bytes // 8):
            head = pb.GasFieldChunk(field=code, first_cell=first_cell).SerializeToString()
            cells = _wire.packed(pb.GasFieldChunk, column, np.asarray(block, dtype))
            yield b"".join(_wire.nested(pb.SimulateRequest, "field", [head, *cells]))
            first_cell += block.size

    def _opened(self) -> "_OpenSnapshot":
        if self._open is None:
            raise data_loss("part of a snapshot that it had not opened")
        return self._open


class _OpenSnapshot:
    """Puts each chunk straight into its place."""

    def __init__(
        self, head: pb.GasSnapshot, case: gas_case_pb2.GasCase, fields: Sequence[int]
    ) -> None:
        self._head, self._grid = head, case.grid
        double = case.precision == gas_case_pb2.GAS_PRECISION_DOUBLE
        self._column, self._dtype = ("doubles", "<f8") if double else ("floats", "<f4")
        self._fields = {code: np.empty(_shape(case), self._dtype) for code in fields}
        self._filled = dict.fromkeys(fields, 0)
        self._state = bytearray()

    def add_chunk(self, chunk: memoryview) -> None:
        head, columns = _wire.split(pb.GasFieldChunk, chunk, "floats", "doubles")
        values = np.frombuffer(_wire.join(columns[self._column]), self._dtype)
        first, end = head.first_cell, head.first_cell + len(values)
        if self._filled.get(head.field) != first or end > self._fields[head.field].size:
            raise data_loss(f"cells of {_enums.word(pb.GasField, head.field)} out of place")
        self._fields[head.field].ravel()[first:end] = values
        self._filled[head.field] = end

    def add_state(self, piece: memoryview) -> None:
        self._state += piece

    def close(self) -> GasSnapshot:
        saved = self._head.checkpoint
        whole = all(self._filled[code] == cells.size for code, cells in self._fields.items())
        if not whole or len(self._state) != saved.state_bytes:
            raise data_loss("part of a snapshot")
        checkpoint = GasCheckpoint(saved.step, saved.time, saved.state_version, self._state)
        return GasSnapshot(
            self._head.step,
            self._head.time,
            {_enums.word(pb.GasField, code): cells for code, cells in self._fields.items()},
            _xyz(self._grid.size),
            checkpoint if self._head.HasField("checkpoint") else None,
        )


def _xyz(vector: Any) -> tuple[Any, Any, Any]:
    return vector.x, vector.y, vector.z


def _shape(case: gas_case_pb2.GasCase) -> tuple[int, ...]:
    return _xyz(case.grid.cells)[::-1]


def _field_codes(names: Sequence[str]) -> list[pb.GasField]:
    codes = []
    for name in [names] if isinstance(names, str) else names:
        parts = [f"velocity_{axis}" for axis in "xyz"] if name == "velocity" else [name]
        codes += [_enums.code(pb.GasField, "each of snapshot_fields", part) for part in parts]
    if not codes:
        raise ValueError("snapshot_fields must name at least one field")
    return list(dict.fromkeys(codes))


def _whole_field(name: str, values: ArrayLike | Path, case: gas_case_pb2.GasCase) -> NDArray[Any]:
    """Axes of one cell may be left out. Nothing broadcasts, as that could take the wrong axis."""
    array = real_array(name, np.load(values, "r") if isinstance(values, Path) else values)
    shape = _shape(case)
    if array.squeeze().shape != tuple(count for count in shape if count != 1):
        raise ValueError(f"{name} must have the grid's shape (z, y, x), {shape}, not {array.shape}")
    return array.reshape(shape)


def _result(result: pb.GasResult) -> GasResult:
    return GasResult(
        status=_enums.word(pb.GasStatus, result.status),
        step=result.step,
        time=result.time,
        cell=_xyz(result.cell) if result.HasField("cell") else None,
        detail=result.detail,
        backend=backend_name(result.backend),
        streamed=result.streamed,
        solve_seconds=result.solve_seconds,
    )
