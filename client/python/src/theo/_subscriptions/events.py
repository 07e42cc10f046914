"""What a subscription delivers."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import TYPE_CHECKING

from theo._errors import Error
from theo._pricing.results import Valuations

if TYPE_CHECKING:
    import pandas as pd


@dataclass(frozen=True, eq=False)
class Prices:
    """A whole chain's values at one spot."""

    chain: str
    # What `tick` and `register` or `amend` returned for the inputs that this reflects.
    tick_id: int
    version: int
    spot: float
    # True where it was interpolated in an earlier solve of the same inputs, and that one's age.
    read_off: bool
    slice_age_seconds: float
    valuations: Valuations
    _frame: pd.DataFrame | None = field(repr=False)

    def to_frame(self) -> pd.DataFrame:
        """The frame that the contracts came from, if any, with the results added."""
        return self.valuations.to_frame(self._frame)


@dataclass(frozen=True)
class Refused:
    """The daemon refused the update `version` or the tick `tick_id`. The chain is as it was."""

    chain: str
    version: int | None
    tick_id: int | None
    error: Error


@dataclass(frozen=True)
class Disconnected:
    """Once an outage. Prices are stale from now on."""

    cause: Error


@dataclass(frozen=True)
class Reconnected:
    """A daemon answers again."""


Event = Prices | Refused | Disconnected | Reconnected
