"""The first half of a call on a surface, which reads each contract's vol and rates from it."""

from __future__ import annotations

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

import numpy as np

from theo import _enums, _wire
from theo._connection import SERVICE
from theo._info import Info
from theo._pricing import columns, messages
from theo._pricing.calls import PricingCall, Results
from theo._pricing.market import years_to
from theo._pricing.results import Floats
from theo._pricing.surface_defaults import Defaults
from theo._pricing.table import Part, Table
from theo.v1 import market_pb2, surface_pb2, valuation_pb2
from theo.v1 import pricing_pb2 as pb

if TYPE_CHECKING:
    import pandas as pd

# Fields of SurfaceVols, by keyword.
_FIELDS = {
    "spot": "spots",
    "rate": "rates",
    "dividend_yield": "dividend_yields",
    "vol": "vols",
    "vol_slope": "vol_slopes",
}
_FROM_SURFACE = (_FIELDS.keys() - {"spot"}) | {
    "as_of",
    "market_kind",
    "dividends",
    "events",
    "calendar",
    "closed_weight",
    "variance_curve",
}


class SurfaceCall(PricingCall):
    """Its result is a call of the kind `then`. A frame's own market and vols are passed over."""

    method = SERVICE + "ReadSurface"

    def __init__(
        self,
        then: type[PricingCall],
        frame: pd.DataFrame | None,
        inputs: Mapping[str, Any],
        defaults: Defaults,
        info: Info,
    ) -> None:
        self._surface: surface_pb2.Surface = inputs["surface"]
        self._then, self._hours, self._info = then, defaults.hours, info
        given = {name: value for name, value in inputs.items() if value is not None}
        if clashing := given.keys() & _FROM_SURFACE:
            raise TypeError(f"{min(clashing)} does not go with a surface, which has its own")
        self._moves_spot = "spot" in given
        if self._moves_spot and self._surface.on_futures:
            raise ValueError("spot: this surface has a future for each expiry, and no one spot")
        self._market = market_pb2.Market()
        self._market.CopyFrom(self._surface.market)
        for field in ("spot", "rate_source", "yield_source"):
            self._market.ClearField(field)
        self._fields = dict(_FIELDS)
        if self._market.kind > market_pb2.MARKET_KIND_SPOT:
            del self._fields["dividend_yield"]

        table = self._table(frame, self._stand_ins() | given)
        super().__init__(table, info)
        self._is_other = defaults.other_rows(table)
        self._inputs = dict(table.inputs)
        if defaults.style and "style" not in table.inputs:
            self._inputs["style"] = _enums.word(market_pb2.ExerciseStyle, defaults.style)
        self._spots = table.flat(columns.numbers("spot", table.inputs["spot"]))
        holdings = table.flat(columns.choices(table.inputs["type"], {"future": 1, "stock": 2}))
        self._is_future, self._is_stock = holdings == 1, holdings == 2
        self._results = Results(list(self._fields), 1, table.size)

    def _stand_ins(self) -> dict[str, Any]:
        """As keywords, these keep a frame's columns of the same names out."""
        market = self._surface.market
        inputs: dict[str, Any] = dict.fromkeys(
            _FIELDS.keys() & self._then.keywords.__optional_keys__, 0
        )
        inputs["spot"] = market.spot
        inputs["dividends"] = ()
        inputs["market_kind"] = (
            _enums.word(market_pb2.MarketKind, market.kind) if market.kind else ""
        )
        if market.HasField("valuation_time"):
            inputs["as_of"] = np.datetime64(market.valuation_time.ToNanoseconds(), "ns")
        return inputs

    def _table(self, frame: pd.DataFrame | None, inputs: Mapping[str, Any]) -> Table:
        return Table(frame, inputs, self._then.keywords, self._hours, self._market)

    def _request(self, part: Part) -> bytes:
        table, rows = self.table, part.rows
        # A future needs only the rates, which any strike gives.
        strikes = np.where(self._is_future[rows], self._spots[rows], table.column("strike", rows))
        contracts = {"strikes": strikes}
        if table.per_option("years"):
            contracts["years"] = table.column("years", rows)
        else:
            contracts["expiry_unix_nanos"] = table.column("expiry", rows)
        if self._moves_spot:
            contracts["spots"] = self._spots[rows]
        packed = [
            piece
            for field, column in contracts.items()
            for piece in _wire.packed(market_pb2.Contracts, field, column)
        ]
        head = pb.ReadSurfaceRequest(surface=self._surface, ssr=table.inputs.get("ssr"))
        return b"".join([head.SerializeToString(), *_wire.nested(type(head), "contracts", packed)])

    def accept(self, part: Part, response: bytes) -> None:
        _, taken = _wire.split(pb.ReadSurfaceResponse, response, "vols")
        _, taken = _wire.split(
            surface_pb2.SurfaceVols, _wire.join(taken["vols"]), "statuses", *self._fields.values()
        )
        self._results.put(part.rows, messages.decode_columns(taken, self._fields, part.size))

    def result(self) -> PricingCall:
        statuses = self._results.statuses[0]
        statuses[self._is_other] = valuation_pb2.OPTION_STATUS_NO_SURFACE
        found = statuses == valuation_pb2.OPTION_STATUS_OK
        lacking = statuses == valuation_pb2.OPTION_STATUS_NO_SURFACE
        # An option that has expired or is invalid goes on, to get its own status.
        read = {
            name: np.where(found, column[0], self._spots if name == "spot" else 0)
            for name, column in self._results.columns.items()
        }
        read["vol"][lacking] = np.nan
        if self._is_future.any():
            forwards = np.where(lacking, np.nan, self._forwards(read))
            read["spot"] = np.where(self._is_future, forwards, read["spot"])
        read["spot"][self._is_other & self._is_stock] = np.nan
        shaped = {n: c.reshape(self.table.shape) for n, c in read.items() if n in self._inputs}
        return self._then(self._table(self.table.frame, self._inputs | shaped), self._info)

    def _forwards(self, read: Mapping[str, Floats]) -> Floats:
        growth = read["rate"] - read.get("dividend_yield", read["rate"])
        years = self.table.years()
        present = read["spot"]
        for dividend in sorted(self._market.dividends, key=lambda d: years_to(d, self._market)):
            ex = years_to(dividend, self._market)
            paid = dividend.fraction * present + dividend.cash * np.exp(-growth * ex)
            present = present - np.where((ex > 0) & (ex <= years), paid, 0)
        forwards: Floats = np.maximum(present, 0) * np.exp(growth * np.maximum(years, 0))
        return forwards
