"""The surface file, which docs/surfaces.md describes."""

from __future__ import annotations

import datetime as dt
import json
import os
from pathlib import Path
from typing import Any
from zoneinfo import ZoneInfo

from theo import _enums
from theo._pricing.market import NANOS_PER_YEAR, Hours
from theo.v1 import market_pb2, surface_pb2


def nanos_after(market: market_pb2.Market, years: float) -> int:
    """To the microsecond, which undoes the round-off in the years."""
    return market.valuation_time.ToNanoseconds() + round(years * NANOS_PER_YEAR / 1000) * 1000


def read(
    path: str | os.PathLike[str],
) -> tuple[surface_pb2.Surface, market_pb2.ExerciseStyle, Hours, list[str]]:
    """The surface; and the style, hours and roots of the contracts that it was fitted to."""
    try:
        stored = json.loads(Path(path).read_bytes())
        if stored["version"] == 1:
            style = _enums.code(market_pb2.ExerciseStyle, "style", stored["style"])
            close = dt.time.fromisoformat(stored.get("close", "16:00"))
            close = close.replace(tzinfo=ZoneInfo(stored.get("time_zone", "America/New_York")))
            return _surface_of(stored), style, Hours(close=close), list(stored.get("roots", ()))
    except (KeyError, TypeError, ValueError) as error:
        raise ValueError(f"{path} is no surface; `theo fit --out` writes one") from error
    raise ValueError(f"{path} is a surface of version {stored['version']}, and this reads 1")


def _surface_of(stored: Any) -> surface_pb2.Surface:
    """Its market has instants, so that it serves at later valuation times too."""
    market = market_pb2.Market(
        underlying=stored["underlying"],
        spot=stored["spot"],
        kind=_enums.code(market_pb2.MarketKind, "market_kind", stored["market_kind"]),
        closed_weight=stored.get("closed_weight"),
    )
    market.valuation_time.FromJsonString(stored["as_of"])

    def nanos(entry: Any) -> int:
        return nanos_after(market, entry["years"])

    for entry in stored["dividends"]:
        dividend = market.dividends.add(cash=entry.get("cash"), fraction=entry.get("fraction"))
        dividend.ex_time.FromNanoseconds(nanos(entry))
    for entry in stored["events"]:
        market.events.add(move=entry["move"]).time.FromNanoseconds(nanos(entry))
    for entry in stored.get("variance_curve", ()):
        market.variance_curve.unix_nanos.append(nanos(entry))
        market.variance_curve.forward_rates.append(entry["weight"])
    if isinstance(calendar := stored.get("calendar"), str):
        market.calendar.name = calendar
    elif calendar:
        market.calendar.json = json.dumps(calendar)
    smiles = [
        surface_pb2.Smile(
            dividend_yield=entry["yield"],
            **{name: entry[name] for name in ("years", "spot", "rate", "knots", "weights")},
        )
        for entry in stored["expiries"]
    ]
    return surface_pb2.Surface(market=market, on_futures=stored["on_futures"], smiles=smiles)
