"""The keywords of each call. A frame's column of the same name stands in for a missing one."""

import os
from collections.abc import Sequence
from typing import Literal, TypedDict

from numpy.typing import ArrayLike

from theo._pricing.market import Curve, Dividend, Instant, VarianceEvent
from theo.v1 import surface_pb2

Greek = Literal["delta", "gamma", "theta_per_day", "vega_per_point", "rho_per_point"]
Column = (
    Greek
    | Literal[
        "price_error",
        "smart_delta",
        "vanna_per_point",
        "volga_per_point",
        "charm_per_day",
        "yield_rho_per_point",
        "dividend_delta",
        "theta_to_open",
        "exercise_premium",
        "critical_spot",
        "exercise",
    ]
)


class ChainInputs(TypedDict, total=False):
    type: ArrayLike
    style: ArrayLike
    strike: ArrayLike
    years: ArrayLike
    expiry: ArrayLike | Instant | Sequence[Instant]
    as_of: Instant
    rate: ArrayLike | Curve
    dividend_yield: ArrayLike | Curve
    dividends: Sequence[Dividend] | str
    events: Sequence[VarianceEvent]
    variance_curve: Curve


class SurfaceInputs(TypedDict, total=False):
    """In place of vols. These are never taken from a frame's columns."""

    # That of a Fitted event, or a file that `theo fit --out` wrote.
    surface: surface_pb2.Surface | str | os.PathLike[str]
    ssr: float


class QuoteInputs(TypedDict, total=False):
    """Likewise."""

    bid: ArrayLike
    ask: ArrayLike


class AmendInputs(ChainInputs, SurfaceInputs, QuoteInputs, total=False):
    vol: ArrayLike
    vol_slope: ArrayLike
    vol_spot: ArrayLike
    future: ArrayLike
    options: ArrayLike


class ModelInputs(ChainInputs, total=False):
    spot: ArrayLike
    underlying: ArrayLike
    market_kind: ArrayLike
    # A built-in calendar's name, or a Path.
    calendar: str | os.PathLike[str]
    closed_weight: float
    accuracy: Literal["standard", "precise", "paper"]
    method: Literal["grid", "closed_form"]


class ImpliedVolInputs(ModelInputs, total=False):
    price: ArrayLike
    start_vol: ArrayLike


class PriceInputs(ModelInputs, SurfaceInputs, total=False):
    vol: ArrayLike
    vol_slope: ArrayLike
    greeks: bool | Greek | Sequence[Greek]
    with_columns: Column | Sequence[Column]
    paper_price_steps: int
    paper_time_step_years: float


class ScenarioInputs(PriceInputs, total=False):
    spot_shifts: ArrayLike
    vol_shifts: ArrayLike
    day_shifts: ArrayLike
    drop_spot: bool
    position: ArrayLike
    multiplier: ArrayLike
    totals_only: bool


class RiskInputs(ModelInputs, SurfaceInputs, total=False):
    vol: ArrayLike
    position: ArrayLike
    multiplier: ArrayLike
    by: Literal["underlying", "expiry"] | Sequence[Literal["underlying", "expiry"]]


class RegisterInputs(PriceInputs, QuoteInputs, total=False):
    max_spot_move: float
    hold_forwards: bool
    imply_dividends: bool
    implied_events: Sequence[float | Instant]
    solve_every_tick: bool
    max_slice_age_seconds: float
    follow_clock: bool
    result_interval_seconds: float
    vol_spot: ArrayLike
    future: ArrayLike
    sheets: bool
    band: float
    publish: str
