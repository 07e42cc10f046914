"""Market data that is more than a number: instants, dividends and curves."""

import datetime as dt
import numbers
from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import KW_ONLY, dataclass
from typing import Any
from zoneinfo import ZoneInfo

import numpy as np
from numpy.typing import NDArray

from theo._pricing.calendars import Calendar, DayTimes
from theo.v1 import market_pb2

# A datetime needs a zone, and a datetime64 is UTC. The rest is read as the `theo` command reads
# it: ISO 8601 text without an offset is New York time, and a date is the close there, or the open
# for an ex-date; but see hours_for. With a calendar, the zone and the times are its own.
Instant = dt.datetime | dt.date | np.datetime64 | str

DATES = np.dtype("datetime64[D]")
NANOS_PER_YEAR = 365 * 86_400e9
_ZONE = "America/New_York"

UsualTime = dt.time | DayTimes


@dataclass(frozen=True)
class Hours:
    """The time of day that a date stands for; in New York, unless it has a zone."""

    open: UsualTime = dt.time(9, 30)
    close: UsualTime = dt.time(16)
    # A surface's expiries, in nanoseconds since 1970. Each stands for its date.
    listed: tuple[int, ...] = ()

    def by_the_clock(self) -> "Hours":
        """These, unless they stand for whole days."""
        return self if _zone_of(self.close) else Hours(listed=self.listed)

    def expiry_nanos(self, expiry: object) -> int:
        zone = _zone_of(self.close) or ZoneInfo(_ZONE)
        day = _plain(expiry, zone)
        found = [
            at for at in self.listed if dt.datetime.fromtimestamp(at / 1e9, zone).date() == day
        ]
        if len(found) > 1:
            raise ValueError(f"the surface has two expiries on {day}: give the time of day")
        return found[0] if found else instant_nanos(expiry, self.close)


def hours_for(as_of: object, calendar: Calendar | None = None) -> Hours:
    """From a valuation date with no time and no calendar, other dates are whole days away."""
    if calendar:
        return Hours(calendar.ex_times, calendar.closes)
    date = _plain(as_of)
    if not isinstance(date, dt.date) or isinstance(date, dt.datetime):
        return Hours()
    usual = _on(date, Hours.close)
    close = usual.time().replace(tzinfo=dt.timezone(usual.utcoffset() or dt.timedelta()))
    return Hours(close, close)


@dataclass(frozen=True)
class Dividend:
    """A drop in the spot, by `cash` or by a `fraction` of it, at an instant or in so many years."""

    time: float | Instant
    cash: float | None = None
    _: KW_ONLY
    fraction: float | None = None

    def __post_init__(self) -> None:
        if (self.cash is None) == (self.fraction is None):
            raise ValueError("a dividend needs either cash or a fraction")


@dataclass(frozen=True)
class VarianceEvent:
    """A jump of the spot, as on earnings, at an instant or in so many years.

    `move` is its standard deviation in log-spot.
    """

    time: float | Instant
    move: float


@dataclass(frozen=True)
class Curve:
    """Zero rates or forward rates up to each of `times`, which are years or instants."""

    times: Sequence[float] | Sequence[Instant] | NDArray[Any]
    _: KW_ONLY
    zero_rates: Sequence[float] | NDArray[Any] | None = None
    forward_rates: Sequence[float] | NDArray[Any] | None = None

    def __post_init__(self) -> None:
        if (self.zero_rates is None) == (self.forward_rates is None):
            raise ValueError("a curve needs either zero_rates or forward_rates")


@dataclass(frozen=True, eq=False)
class Expiries:
    """Nanoseconds since 1970: as they are sent, and with each date at its own day's close."""

    sent: NDArray[np.int64]
    by_clock: NDArray[np.int64]


class Schedule:
    """Dividends, whose dates stand for `hours` unless that would change their order."""

    def __init__(self, dividends: Iterable[Dividend], hours: Hours) -> None:
        self._dividends = list(dividends)
        times = [dividend.time for dividend in self._dividends]
        sent, by_clock = _nanos(times, hours.open), _nanos(times, hours.by_the_clock().open)
        if not _keeps_order(sent, by_clock):
            hours, sent = hours.by_the_clock(), by_clock
        self._hours, self._sent, self._by_clock = hours, np.sort(sent), np.sort(by_clock)

    def by_the_clock(self) -> "Schedule":
        hours = self._hours.by_the_clock()
        return (
            Schedule(self._dividends, hours) if self._sent.size and hours != self._hours else self
        )

    def misplaced(self, expiries: Expiries) -> NDArray[np.bool_]:
        """For each expiry, whether whole days put a dividend on the wrong side of it."""
        due = np.searchsorted(self._sent, expiries.sent, "right")
        return np.asarray(due != np.searchsorted(self._by_clock, expiries.by_clock, "right"))

    def messages(self) -> list[market_pb2.Dividend]:
        return [_dividend_message(dividend, self._hours) for dividend in self._dividends]


def years_to(dividend: market_pb2.Dividend, market: market_pb2.Market) -> float:
    if not dividend.HasField("ex_time"):
        return dividend.years
    nanos: int = dividend.ex_time.ToNanoseconds() - market.valuation_time.ToNanoseconds()
    return nanos / NANOS_PER_YEAR


def unix_nanos(instants: NDArray[np.datetime64]) -> NDArray[np.int64]:
    """NaT becomes the earliest instant."""
    if (np.abs(instants[~np.isnat(instants)].astype("datetime64[Y]").astype(int)) > 290).any():
        raise ValueError("an instant must lie between the years 1680 and 2260")
    return instants.astype("datetime64[ns]").view(np.int64)


def instant_nanos(instant: object, usual_time: UsualTime) -> int:
    """`usual_time` stands in where there is only a date."""
    instant = _plain(instant, _zone_of(usual_time))
    if isinstance(instant, dt.date) and not isinstance(instant, dt.datetime):
        instant = _on(instant, usual_time)
    if isinstance(instant, dt.datetime):
        if instant.tzinfo is None:
            raise ValueError(f"{instant} has no time zone: give it one, or pass a date")
        instant = np.datetime64(instant.astimezone(dt.UTC).replace(tzinfo=None).isoformat())
    if not isinstance(instant, np.datetime64) or np.isnat(instant):
        raise ValueError(f"{instant!r} is not an instant")
    return int(unix_nanos(np.array([instant]))[0])


def parse_dividends(text: str) -> list[Dividend]:
    """Reads the contract table's `time:amount|time:amount`; an amount of `2%` is a fraction."""
    dividends = []
    for entry in filter(None, map(str.strip, text.split("|"))):
        when, _, amount = entry.rpartition(":")
        try:
            time = _years_or_instant(when)
            if amount.endswith("%"):
                dividends.append(Dividend(time, fraction=float(amount[:-1]) / 100))
            else:
                dividends.append(Dividend(time, float(amount)))
        except ValueError:
            raise ValueError(f"dividends: {entry!r} is not years:amount or date:amount") from None
    return dividends


def _dividend_message(dividend: Dividend, hours: Hours) -> market_pb2.Dividend:
    message = market_pb2.Dividend(cash=dividend.cash, fraction=dividend.fraction)
    if isinstance(dividend.time, numbers.Real):
        message.years = float(dividend.time)
    else:
        message.ex_time.FromNanoseconds(instant_nanos(dividend.time, hours.open))
    return message


def curve_message(curve: Curve, hours: Hours) -> market_pb2.Curve:
    by_clock = hours.by_the_clock()
    if not _keeps_order(_nanos(curve.times, hours.close), _nanos(curve.times, by_clock.close)):
        hours = by_clock
    message = market_pb2.Curve(zero_rates=curve.zero_rates, forward_rates=curve.forward_rates)
    for time in curve.times:
        if isinstance(time, numbers.Real):
            message.years.append(float(time))
        else:
            message.unix_nanos.append(instant_nanos(time, hours.close))
    return message


def event_message(event: VarianceEvent, hours: Hours) -> market_pb2.VarianceEvent:
    message = market_pb2.VarianceEvent(move=event.move)
    if isinstance(event.time, numbers.Real):
        message.years = float(event.time)
    elif type(_plain(event.time)) is dt.date:
        raise ValueError(f"the event on {event.time} needs a time of day")
    else:
        message.time.FromNanoseconds(instant_nanos(event.time, hours.close))
    return message


def _zone_of(usual_time: UsualTime) -> ZoneInfo | None:
    zone = usual_time.zone if isinstance(usual_time, DayTimes) else usual_time.tzinfo
    return zone if isinstance(zone, ZoneInfo) else None


def _on(day: dt.date, usual_time: UsualTime) -> dt.datetime:
    if isinstance(usual_time, DayTimes):
        return usual_time.on(day)
    return dt.datetime.combine(day, usual_time, usual_time.tzinfo or ZoneInfo(_ZONE))


def _nanos(times: Iterable[object], usual_time: UsualTime) -> NDArray[np.int64]:
    """Of those times that are not in years."""
    dated = (time for time in times if not isinstance(time, numbers.Real))
    return np.array([instant_nanos(time, usual_time) for time in dated], np.int64)


def _keeps_order(a: NDArray[np.int64], b: NDArray[np.int64]) -> bool:
    """Of two equal times, the one that is listed first counts as the earlier."""
    return bool(np.array_equal(np.argsort(a, kind="stable"), np.argsort(b, kind="stable")))


def _plain(instant: object, zone: ZoneInfo | None = None) -> object:
    """Turns text and NumPy's dates into the standard library's types."""
    if isinstance(instant, np.datetime64) and instant.dtype == DATES:
        return instant.item()
    return _parse(instant.strip(), zone) if isinstance(instant, str) else instant


def _parse(text: str, zone: ZoneInfo | None = None) -> dt.date:
    try:
        if len(text) <= len("2000-01-31"):
            return dt.date.fromisoformat(text)
        instant = dt.datetime.fromisoformat(text)
    except ValueError:
        raise ValueError(f"{text!r} is not an ISO 8601 date or time") from None
    return instant if instant.tzinfo else instant.replace(tzinfo=zone or ZoneInfo(_ZONE))


def _years_or_instant(text: str) -> float | str:
    # A greater number is a date, such as 20260320.
    with suppress(ValueError):
        if float(text) < 1000:
            return float(text)
    _parse(text.strip())
    return text.strip()
