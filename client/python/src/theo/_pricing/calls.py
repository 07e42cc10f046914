"""Each call as requests to send and responses to gather, apart from how they travel."""

from __future__ import annotations

import math
from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING, Any, TypeVar

import numpy as np
from google.protobuf.message import Message
from numpy.typing import NDArray

from theo import _wire
from theo._api_level import API_LEVEL, check_known
from theo._connection import SERVICE
from theo._info import Info, backend_name
from theo._pricing import messages, pitfalls
from theo._pricing.columns import numbers
from theo._pricing.inputs import ImpliedVolInputs, PriceInputs, ScenarioInputs
from theo._pricing.results import Floats, ImpliedVols, Scenarios, Valuations
from theo._pricing.table import Part, Rows, Table
from theo._pricing.tickers import ticker_of
from theo.v1 import pricing_pb2 as pb
from theo.v1.market_pb2 import MARKET_KIND_COIN
from theo.v1.valuation_pb2 import (
    OPTION_STATUS_INVALID_VOL,
    OPTION_STATUS_NO_SURFACE,
    OPTION_STATUS_OK,
    SolveReport,
)

if TYPE_CHECKING:
    import pandas as pd

R = TypeVar("R", Valuations, ImpliedVols)

# A large call is cut into requests that overlap, so that packing one hides behind solving another.
_MAX_OPTIONS = 65_536
_MAX_IN_FLIGHT = 8
# Two enums and eight numbers, with room for the market.
_MAX_BYTES_PER_OPTION = 88


class PricingCall(ABC):
    method: str
    keywords: Any  # The TypedDict of its table's inputs.

    def __init__(self, table: Table, info: Info, scenarios: int = 1) -> None:
        table.require("type", "spot", "strike", "years", "rate")
        if "ssr" in table.inputs and "surface" not in table.inputs:
            raise TypeError("ssr needs a surface")
        self.table = table
        self._api_level = info.api_level
        self._settings = messages.settings(table.inputs)
        options = min(_MAX_OPTIONS, info.max_options) // scenarios
        self._max_rows = max(1, min(options, info.max_message_bytes // _MAX_BYTES_PER_OPTION))
        # The daemon's queue holds at least one request of the largest size.
        self.max_in_flight = min(_MAX_IN_FLIGHT, max(1, info.max_options // _MAX_OPTIONS))
        self._reports: list[SolveReport] = []

    @abstractmethod
    def accept(self, part: Part, response: bytes) -> None: ...

    @abstractmethod
    def result(self) -> Any:
        """It may be a further call, whose result then stands for this one's."""

    def requests(self) -> Iterator[tuple[Part, bytes]]:
        """Each is packed only when it is asked for."""
        return ((part, self._request(part)) for part in self.table.parts(self._max_rows))

    @abstractmethod
    def _request(self, part: Part) -> bytes: ...

    def _encode(self, head: Message, part: Part, **fields: str) -> bytes:
        """`fields` maps further fields of the request to the table's columns, if it has them."""
        pieces: list[_wire.Buffer] = [head.SerializeToString()]
        pieces += _wire.nested(type(head), "contracts", self.table.contracts(part.rows))
        for field, name in fields.items():
            if not self.table.per_option(name):
                continue
            pieces += _wire.packed(type(head), field, self.table.column(name, part.rows))
        request = b"".join(pieces)
        if self._api_level < API_LEVEL:
            check_known(type(head).FromString(request), self._api_level)
        return request

    def _wrap(self, kind: type[R], results: Results, shape: tuple[int, ...]) -> R:
        if "surface" in self.table.inputs:
            results.blame_surface(np.isnan(self.table.column("vol")))
        return kind(
            {name: column.reshape(shape) for name, column in results.columns.items()},
            results.statuses.reshape(shape),
            backend_name(*(report.backend for report in self._reports)),
            any(report.degraded for report in self._reports),
        )

    def _like_input(self, results: R) -> R | pd.DataFrame:
        return results if self.table.frame is None else results.to_frame(self.table.frame)


class Results:
    """Results with a row for each scenario and a column for each option."""

    def __init__(self, names: Sequence[str], scenarios: int, options: int) -> None:
        self.statuses = np.full((scenarios, options), OPTION_STATUS_OK, np.uint8)
        self.columns = {name: np.zeros((scenarios, options)) for name in names}

    def put(self, options: Rows, decoded: messages.Decoded) -> None:
        statuses, columns = decoded
        self.statuses[:, options] = statuses.reshape(len(self.statuses), -1)
        for name, column in columns.items():
            self.columns[name][:, options] = column.reshape(len(self.statuses), -1)

    def blame_surface(self, lacking: NDArray[np.bool_]) -> None:
        """The options that a surface lacks were sent without a vol."""
        blamed = lacking if len(lacking) == self.statuses.shape[1] else lacking.any()
        self.statuses[blamed & (self.statuses == OPTION_STATUS_INVALID_VOL)] = (
            OPTION_STATUS_NO_SURFACE
        )

    def add(self, decoded: messages.Decoded) -> None:
        """For totals, which keep the first status that is not OK."""
        statuses, columns = decoded
        np.copyto(self.statuses, statuses[:, None], where=self.statuses == OPTION_STATUS_OK)
        for name, column in columns.items():
            self.columns[name] += column[:, None]


class PriceCall(PricingCall):
    method = SERVICE + "Price"
    keywords: Any = PriceInputs

    def __init__(self, table: Table, info: Info, greeks: bool = False) -> None:
        super().__init__(table, info)
        self.table.require("vol")
        self._names = messages.result_names({"greeks": greeks, **self.table.inputs})
        self._results = Results(self._names, 1, self.table.size)

    def _request(self, part: Part) -> bytes:
        columns = messages.column_codes(self._names)
        head = pb.PriceRequest(market=part.market, settings=self._settings, columns=columns)
        return self._encode(head, part, vols="vol", vol_slopes="vol_slope")

    def accept(self, part: Part, response: bytes) -> None:
        rest, taken = _wire.split(pb.PriceResponse, response, "valuations")
        self._reports.append(rest.report)
        decoded = messages.decode_valuations(taken["valuations"], self._names, part.size)
        self._results.put(part.rows, decoded)

    def result(self) -> Valuations | pd.DataFrame:
        return self._like_input(self._wrap(Valuations, self._results, self.table.shape))


class ImpliedVolCall(PricingCall):
    method = SERVICE + "ImpliedVol"
    keywords = ImpliedVolInputs

    def __init__(self, table: Table, info: Info) -> None:
        super().__init__(table, info)
        self.table.require("price")
        self._results = Results(["implied_vol"], 1, self.table.size)

    def _request(self, part: Part) -> bytes:
        head = pb.ImpliedVolRequest(market=part.market, settings=self._settings)
        return self._encode(head, part, prices="price", start_vols="start_vol")

    def accept(self, part: Part, response: bytes) -> None:
        rest, taken = _wire.split(pb.ImpliedVolResponse, response, "statuses", "implied_vols")
        self._reports.append(rest.report)
        decoded = messages.decode_columns(taken, {"implied_vol": "implied_vols"}, part.size)
        self._results.put(part.rows, decoded)

    def result(self) -> ImpliedVols | pd.DataFrame:
        return self._like_input(self._wrap(ImpliedVols, self._results, self.table.shape))


class ScenarioCall(PricingCall):
    method = SERVICE + "Scenario"
    keywords = ScenarioInputs

    def __init__(self, table: Table, info: Info) -> None:
        self._shifts = {axis: _shifts(table, f"{axis}_shifts") for axis in ("day", "vol", "spot")}
        self._axes = tuple(len(shifts) for shifts in self._shifts.values())
        self._count = math.prod(self._axes)
        super().__init__(table, info, self._count)
        totals_only = bool(table.inputs.get("totals_only"))
        table.require("vol", *(["position"] if totals_only else []))
        self._names = messages.result_names(table.inputs)
        self._results = None if totals_only else Results(self._names, self._count, table.size)
        self._totals = Results(self._names, self._count, 1) if "position" in table.inputs else None
        self._drop_spot = bool(table.inputs.get("drop_spot"))
        if self._totals and table.size == 0:
            raise ValueError("totals need at least one option")
        if self._totals:
            _check_one_unit(table)
            pitfalls.warn_of_unread_positions(table)
        if self._totals and messages.PER_SPOT.intersection(self._names):
            pitfalls.warn_of_mixed_underlyings(table)
        if not self._drop_spot:
            pitfalls.warn_of_passed_dividends(table, float(self._shifts["day"].max()))

    def _request(self, part: Part) -> bytes:
        head = pb.ScenarioRequest(
            market=part.market,
            settings=self._settings,
            columns=messages.column_codes(self._names),
            ladder=pb.Ladder(**{f"{axis}_shifts": v.tolist() for axis, v in self._shifts.items()}),
            totals_only=self._results is None,
        )
        head.ladder.drop_spot = self._drop_spot
        return self._encode(head, part, vols="vol", vol_slopes="vol_slope", positions="position")

    def accept(self, part: Part, response: bytes) -> None:
        rest, taken = _wire.split(pb.ScenarioResponse, response, "valuations", "totals")
        self._reports.append(rest.report)
        if self._results:
            size = self._count * part.size
            decoded = messages.decode_valuations(taken["valuations"], self._names, size)
            self._results.put(part.rows, decoded)
        if self._totals:
            self._totals.add(messages.decode_valuations(taken["totals"], self._names, self._count))

    def result(self) -> Scenarios[Any]:
        valuations: Valuations | pd.DataFrame | None = None
        totals: Valuations | pd.DataFrame | None = None
        frame = self.table.frame
        if self._results:
            valuations = self._wrap(Valuations, self._results, self._axes + self.table.shape)
            if frame is not None:
                repeated = frame.take(np.tile(np.arange(len(frame)), self._count))
                valuations = valuations.to_frame(repeated.assign(**self._shift_columns(len(frame))))
        if self._totals:
            totals = self._wrap(Valuations, self._totals, self._axes)
            if frame is not None:
                totals = totals.to_frame(type(frame)(self._shift_columns(1)))
        shifts = self._shifts
        return Scenarios(shifts["day"], shifts["vol"], shifts["spot"], valuations, totals)

    def _shift_columns(self, repeats: int) -> dict[str, Floats]:
        grids = np.meshgrid(*self._shifts.values(), indexing="ij")
        return {
            f"{axis}_shift": grid.repeat(repeats)
            for axis, grid in zip(self._shifts, grids, strict=True)
        }


def _check_one_unit(table: Table) -> None:
    if "market_kind" not in table.inputs:
        return
    markets = (part.market for part in table.parts(table.size))
    units = {ticker_of(m.underlying) if m.kind == MARKET_KIND_COIN else None for m in markets}
    if len(units) > 1:
        raise ValueError(
            "totals cannot add premiums in one coin to those in another, or in currency: "
            "give each its own call, or use risk"
        )


def _shifts(table: Table, name: str) -> Floats:
    shifts = np.atleast_1d(numbers(name, table.inputs.get(name, 0)))
    if shifts.ndim != 1 or shifts.size == 0:
        raise ValueError(f"{name} must be a number or a list of one or more")
    return shifts
