"""A book's value and Greeks in currency, by group."""

from __future__ import annotations

from collections.abc import Mapping
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import NDArray

from theo._info import Info
from theo._pricing import columns, pitfalls
from theo._pricing.calls import PriceCall
from theo._pricing.inputs import RiskInputs
from theo._pricing.results import Floats, Valuations
from theo._pricing.table import Table

if TYPE_CHECKING:
    import pandas as pd

_KEYS = ("underlying", "expiry")
_STOCK, _FUTURE = 1, 2


class RiskCall(PriceCall):
    """Rows of stock and futures fail as options, and are valued here."""

    keywords = RiskInputs

    def __init__(self, table: Table, info: Info) -> None:
        super().__init__(table, info, greeks=True)
        self.table.require("position")
        pitfalls.warn_of_one_spot(table)
        pitfalls.warn_of_unread_positions(table)
        by = self.table.inputs.get("by", "underlying")
        self._by = [by] if isinstance(by, str) else list(by)
        if unknown := set(self._by) - set(_KEYS):
            raise ValueError(f"by must be among {list(_KEYS)}, not {min(unknown)!r}")

    def result(self) -> pd.DataFrame:
        import pandas as pd

        priced = self._wrap(Valuations, self._results, (self.table.size,))
        holding = self._choices("type", {"stock": _STOCK, "future": _FUTURE})
        held = holding != 0
        spot, multiplier = self._numbers("spot"), self._numbers("multiplier")
        if np.ndim(self.table.inputs.get("multiplier", 1)) == 0:
            multiplier = np.where(holding == _STOCK, 1, multiplier)
        position = self._numbers("position") * np.where(held & np.isnan(multiplier), 1, multiplier)
        in_coin = self._choices("market_kind", {"coin": 1}) == 1
        delta = np.where(held, 1, priced.delta)
        each = {
            "value": np.where(
                held, spot * (holding == _STOCK), priced.price * np.where(in_coin, spot, 1)
            ),
            "delta": delta,
            "cash_delta": delta * spot,
            "cash_gamma": np.where(held, 0, priced.gamma * spot**2 / 100),
        }
        for name in ("theta_per_day", "vega_per_point", "rho_per_point"):
            each[name] = np.where(held, 0, priced.columns[name])
        status = np.where(
            held, np.where(np.isfinite(spot) & (spot > 0), "ok", "invalid_spot"), priced.status
        )
        if "surface" in self.table.inputs:
            status = np.where(held & np.isnan(spot), "no_surface", status)
        status[~np.isfinite(position)] = "invalid_position"

        rows = pd.DataFrame({name: position * column for name, column in each.items()})
        rows = rows.assign(failure=pd.Series(status).mask(status == "ok"), all=0)
        rows["underlying"] = self._labels("underlying")
        rows["expiry"] = self._labels("expiry" if "expiry" in self.table.inputs else "years")
        rows["expiry"] = rows["expiry"].mask(holding == _STOCK)
        rows["name"] = rows["underlying"]
        groups = rows[position != 0].groupby(self._by or "all", dropna=False)
        sums: pd.DataFrame = groups[list(each)].sum()
        sums.loc[groups["name"].nunique(dropna=False) > 1, "delta"] = np.nan
        failure = groups["failure"].first()
        sums.loc[failure.notna()] = np.nan
        sums = sums.assign(status=failure.fillna("ok")).reset_index(drop=not self._by)
        sums.attrs = {"backend": priced.backend, "degraded": priced.degraded}
        return sums

    def _numbers(self, name: str) -> Floats:
        return self.table.flat(columns.numbers(name, self.table.inputs.get(name, 1)))

    def _choices(self, name: str, codes: Mapping[str, int]) -> NDArray[np.uint8]:
        return self.table.flat(columns.choices(self.table.inputs.get(name, ""), codes))

    def _labels(self, name: str) -> NDArray[np.object_]:
        codes, labels = columns.factorize(self.table.inputs.get(name, ""))
        return self.table.flat(np.array([None if x == "" else x for x in labels], object)[codes])
