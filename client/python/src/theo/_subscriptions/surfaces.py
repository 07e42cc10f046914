"""The quotes or the surface from which a subscribed chain takes its vols."""

from __future__ import annotations

from collections.abc import Iterable, Sequence

import numpy as np

from theo import _wire
from theo._pricing import columns
from theo._pricing.market import Hours, VarianceEvent, event_message
from theo._pricing.table import Table
from theo._subscriptions.layout import Layout, spread
from theo.v1 import subscription_pb2 as pb
from theo.v1 import surface_pb2


def gives_vols(table: Table) -> bool:
    return bool(table.inputs.keys() & {"bid", "ask", "surface"})


def add_source(message: pb.Registration | pb.Amendment, table: Table, layout: Layout) -> None:
    if "ssr" in table.inputs:
        message.ssr = table.inputs["ssr"]
    if "surface" in table.inputs:
        message.surface.CopyFrom(table.inputs["surface"])
    if not table.inputs.keys() & {"bid", "ask"}:
        return
    if "options" in table.inputs:
        raise TypeError("quotes are the whole chain's, so options does not go with bid and ask")
    every = layout.places()
    for name in ("bid", "ask"):
        if name not in table.inputs:
            raise TypeError(f"{name} is missing: give both sides, with NaN where there is no quote")
        given = table.inputs[name]
        places = layout.places(given.index) if columns.is_pandas(given, "Series") else every
        if places.size < every.size:
            raise ValueError(
                f"{name} has {places.size} of the chain's {every.size} contracts, and quotes "
                "replace all that stand: reindex it, with NaN where there is no quote"
            )
        side = np.empty(every.size)
        side[places.reshape(-1)] = spread(name, columns.numbers(name, given), places.shape)
        message.quotes.MergeFromString(b"".join(_wire.packed(surface_pb2.Quotes, name + "s", side)))


def has_quotes(update: pb.ChainUpdate) -> bool:
    return update.registration.HasField("quotes") or update.amendment.HasField("quotes")


def stamp_quotes(updates: Sequence[pb.ChainUpdate], ticks: Iterable[pb.Tick]) -> None:
    """The last update's quotes get the spots and the time of now.

    So they are fitted the same whenever they are sent.
    """
    inputs = time = None
    for update in updates:
        if update.HasField("registration"):
            inputs = update.registration
            time = (
                inputs.market.valuation_time if inputs.market.HasField("valuation_time") else None
            )
        elif update.amendment.HasField("valuation_time"):
            time = update.amendment.valuation_time
    if inputs is None:
        return
    last = updates[-1]
    quotes = (last.amendment if last.HasField("amendment") else last.registration).quotes
    if inputs.follow_clock:
        quotes.time.GetCurrentTime()
    elif time is not None:
        quotes.time.CopyFrom(time)
    quotes.spots[:] = inputs.futures or [inputs.market.spot]
    for tick in ticks:
        if tick.future < len(quotes.spots) and tick.tick_id > inputs.tick_id:
            quotes.spots[tick.future] = tick.spot


def add_fit_options(message: pb.Registration, table: Table, hours: Hours) -> None:
    for name in table.inputs.keys() & {"max_spot_move", "hold_forwards", "imply_dividends"}:
        setattr(message.fit_options, name, table.inputs[name])
    for time in table.inputs.get("implied_events", ()):
        message.fit_options.implied_events.append(event_message(VarianceEvent(time, 0), hours))
