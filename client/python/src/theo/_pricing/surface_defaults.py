"""What a surface says of the contracts that are priced on it."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

from theo._pricing import surface_file
from theo._pricing.calendars import Calendars
from theo._pricing.market import Hours, hours_for
from theo.v1 import market_pb2, surface_pb2


@dataclass(frozen=True)
class Defaults:
    hours: Hours | None = None
    style: market_pb2.ExerciseStyle | None = None


def resolve(
    inputs: Mapping[str, Any], calendars: Calendars
) -> tuple[Mapping[str, Any], Defaults | None]:
    """The inputs with any surface as a message, and its defaults."""
    surface, style, hours, usual = inputs.get("surface"), None, None, Hours()
    if surface is None:
        return inputs, None
    if not isinstance(surface, surface_pb2.Surface):
        surface, style, usual = surface_file.read(surface)
    market = surface.market
    if market.HasField("valuation_time"):
        calendar = calendars.get(market.calendar) if market.HasField("calendar") else None
        listed = tuple(surface_file.nanos_after(market, smile.years) for smile in surface.smiles)
        calendar = calendar or inputs.get("calendar")
        hours = replace(hours_for(None, calendar) if calendar else usual, listed=listed)
    return {**inputs, "surface": surface}, Defaults(hours, style)
