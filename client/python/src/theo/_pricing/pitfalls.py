"""Calls that are computed as asked, but likely not as meant."""

import inspect
import re
import warnings
from collections.abc import Iterable, Mapping
from collections.abc import Set as AbstractSet
from typing import Any

import numpy as np

from theo._pricing import columns
from theo._pricing.market import Expiries, years_to
from theo._pricing.table import Table
from theo._pricing.tickers import ticker_of
from theo.v1.market_pb2 import MARKET_KIND_SPOT, Market

# The engine's: a dividend this close after a day shift has gone ex.
_ROUND_OFF_YEARS = 1e-9
_SHORT = re.compile(r"short|sell([ _](short|to[ _]open))?", re.IGNORECASE)


def warn_of_passed_dividends(table: Table, days: float) -> None:
    if not days > 0 or "dividends" not in table.inputs:
        return
    for part in table.parts(max(1, table.size)):
        longest = np.fmax.reduce(table.years(part.rows), initial=0)
        horizon = min(days / 365, longest) + _ROUND_OFF_YEARS
        for dividend in part.market.dividends:
            paid = dividend.cash + dividend.fraction > 0
            if paid and 0 < years_to(dividend, part.market) <= horizon:
                _warn(
                    "a day shift passes a dividend and leaves the spot as it is, which shows the "
                    "dividend as a profit on calls and a loss on puts; drop_spot=True lowers the "
                    "spot by it"
                )
                return


def warn_of_mixed_underlyings(table: Table) -> None:
    held = table.column("position") != 0
    for name in filter(table.per_option, ("underlying", "spot")):
        values = table.column(name)[held]
        if (values != values[:1]).any():
            _warn(
                "the totals add the deltas and gammas of different underlyings or spots, so they "
                "are no hedge in any one of them"
            )
            return


def warn_of_one_spot(table: Table) -> None:
    _, names = columns.factorize(table.inputs.get("underlying", ""))
    if (
        np.ndim(table.inputs["spot"]) == 0
        and len(named := sorted({ticker_of(n) for n in names if n})) > 1
    ):
        _warn(f"one spot stands for both {named[0]!r} and {named[1]!r}")


def warn_of_unread_positions(table: Table) -> None:
    if table.frame is None or "position" not in table.inputs:
        return
    signed = (table.column("position") < 0).any()
    for label, column in table.frame.items():
        key = re.sub("[^a-z]", "", str(label).lower())
        if column.dtype.kind in "iuf":
            if "multiplier" not in table.inputs and re.search("(contract|lot)size|multiplier", key):
                _warn(f"the frame's column {label!r} is not used: give it as multiplier")
        elif not signed and _has_short(column):
            _warn(f"the frame's column {label!r} is not used: make short positions negative")


def _has_short(column: Iterable[object]) -> bool:
    return any(map(_SHORT.fullmatch, {cell for cell in column if isinstance(cell, str)}))


def warn_of_other_underlying(fitted: str, other: object) -> None:
    _warn(f"the surface is of {fitted}, and also prices the rows of {other!r}")


def warn_of_market_beside_surface(keywords: Mapping[str, Any], own: Market) -> None:
    """They count only once the chain is amended to vols or quotes."""
    fitted = keywords["surface"].market
    unused = {"rate", "dividend_yield", "dividends", "events", "variance_curve"}
    for name in ("calendar", "closed_weight"):
        if getattr(own, name) != getattr(fitted, name):
            unused.add(name)
    if max(own.kind, MARKET_KIND_SPOT) != max(fitted.kind, MARKET_KIND_SPOT):
        unused.add("market_kind")
    if given := sorted(name for name in unused if keywords.get(name) is not None):
        _warn(f"{given[0]} is not used while the chain has a surface, which has its own")


def warn_of_lost_inputs(names: AbstractSet[str]) -> None:
    if names:
        _warn(f"the old contracts had their own {min(names)}, and the new ones have none")


def warn_of_whole_days(expiries: Expiries | None) -> None:
    if expiries and (expiries.sent != expiries.by_clock).any():
        _warn(
            "the contracts were given with a date alone for as_of, so those across a change of "
            "the clocks expire an hour from their close; give them again with this as_of"
        )


def _warn(message: str) -> None:
    """At the line that called the package."""
    level, frame = 1, inspect.currentframe()
    while frame is not None and frame.f_globals.get("__name__", "").startswith("theo."):
        level, frame = level + 1, frame.f_back
    warnings.warn(message, stacklevel=level)
