"""What a surface says of the contracts that are priced on it."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from theo._pricing import columns, pitfalls, surface_file
from theo._pricing.calendars import Calendars
from theo._pricing.market import Hours, hours_for
from theo._pricing.table import Table
from theo._pricing.tickers import names_in, ticker_of
from theo.v1 import market_pb2, surface_pb2


@dataclass(frozen=True)
class Defaults:
    hours: Hours | None = None
    style: market_pb2.ExerciseStyle | None = None
    underlying: str = ""
    # A file has them. The underlying of a fit is whatever its chain was called.
    roots: list[str] | None = None

    def other_rows(self, table: Table) -> NDArray[np.bool_]:
        """Those that are surely on another underlying. It warns of any that may be."""
        own = {"", *map(ticker_of, [self.underlying, *(self.roots or ())])}
        codes, names = columns.factorize(names_in(table) if self.underlying else "")
        others = np.array([ticker_of(name) not in own for name in names], np.bool_)
        if self.roots is None and others.any():
            pitfalls.warn_of_other_underlying(self.underlying, names[others.argmax()])
            others[:] = False
        return table.flat(others[codes])


def resolve(
    inputs: Mapping[str, Any], calendars: Calendars
) -> tuple[Mapping[str, Any], Defaults | None]:
    """The inputs with any surface as a message, and its defaults."""
    surface, style, hours, usual, roots = inputs.get("surface"), None, None, Hours(), None
    if surface is None:
        return inputs, None
    if not isinstance(surface, surface_pb2.Surface):
        surface, style, usual, roots = surface_file.read(surface)
    market = surface.market
    if market.HasField("valuation_time"):
        calendar = calendars.get(market.calendar) if market.HasField("calendar") else None
        listed = tuple(surface_file.nanos_after(market, smile.years) for smile in surface.smiles)
        calendar = calendar or inputs.get("calendar")
        hours = replace(hours_for(None, calendar) if calendar else usual, listed=listed)
    return {**inputs, "surface": surface}, Defaults(hours, style, market.underlying, roots)
