"""A subscription's registrations and amendments, made from a caller's arrays or frame."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any

import numpy as np

from theo import _wire
from theo._pricing import messages
from theo._pricing.inputs import AmendInputs, RegisterInputs
from theo._pricing.table import Table
from theo.v1 import subscription_pb2 as pb

if TYPE_CHECKING:
    import pandas as pd

_ALL = slice(None)
_RATES = ("rate", "dividend_yield")
# Market and Amendment name these alike.
_SHARED_FIELDS = ("rate", "rate_curve", "dividend_yield", "yield_curve", "valuation_time")


@dataclass(frozen=True)
class Layout:
    """How the caller gave a chain's contracts, and so how it gets their results."""

    shape: tuple[int, ...]
    frame: pd.DataFrame | None
    # Those of _RATES that were given per option.
    per_option: frozenset[str]


@dataclass
class Update:
    message: pb.ChainUpdate
    # None where the contracts stand.
    layout: Layout | None
    # The result columns. None where they stand.
    names: list[str] | None = None


def registration(chain: str, frame: pd.DataFrame | None, inputs: Mapping[str, Any]) -> Update:
    table = Table(frame, inputs, RegisterInputs)
    table.require("spot", "rate")
    if table.per_option("spot"):
        raise ValueError("a chain must have one spot, a finite number above 0")
    names = messages.result_names(table.inputs)
    message = pb.Registration(
        market=table.only_market(),
        settings=messages.settings(table.inputs),
        columns=messages.column_codes(names),
        solve_every_tick=table.inputs.get("solve_every_tick"),
        follow_clock=table.inputs.get("follow_clock"),
    )
    message.market.underlying = message.market.underlying or chain
    if "max_slice_age_seconds" in table.inputs:
        message.max_slice_age.FromNanoseconds(round(table.inputs["max_slice_age_seconds"] * 1e9))
    layout = _add_contracts(message, table)
    return Update(pb.ChainUpdate(registration=message), layout, names)


def amendment(current: Layout, frame: pd.DataFrame | None, inputs: Mapping[str, Any]) -> Update:
    table = Table(frame, inputs, AmendInputs)
    message = pb.Amendment()
    market = table.only_market()
    _copy_shared_fields(market, message)
    if "dividends" in table.inputs:
        message.dividends.CopyFrom(pb.DividendList(dividends=market.dividends))
    if table.inputs.keys() & {"type", "style", "strike", "years", "expiry"}:
        layout = _add_contracts(message, table)
        return Update(pb.ChainUpdate(amendment=message), layout)

    for name in _RATES:
        if table.per_option(name) or (name in table.inputs and name in current.per_option):
            raise ValueError(
                f"{name} must be one finite number or a curve, here and in the chain; "
                "values per option change only together with the contracts"
            )
    if "vol" in table.inputs:
        vols = _broadcast(table.column("vol").reshape(table.shape), current.shape)
        message.MergeFromString(b"".join(_wire.packed(pb.Amendment, "vols", vols)))
    return Update(pb.ChainUpdate(amendment=message), None)


def fold(accepted: Update, newer: Update) -> Update:
    """The registration that has the effect of `accepted` and then `newer`. Spoils `accepted`."""
    if newer.message.HasField("registration"):
        return newer
    change, inputs = newer.message.amendment, accepted.message.registration
    if change.HasField("contracts"):
        inputs.contracts.CopyFrom(change.contracts)
    if change.HasField("contracts") or change.vols:
        inputs.ClearField("vols")
        _, taken = _wire.split(pb.Amendment, change.SerializeToString(), "vols")
        inputs.MergeFromString(b"".join(_wire.nested(pb.Registration, "vols", taken["vols"])))
    if change.HasField("dividends"):
        inputs.market.ClearField("dividends")
        inputs.market.dividends.extend(change.dividends.dividends)
    _copy_shared_fields(change, inputs.market)
    accepted.message.version = newer.message.version
    return replace(accepted, layout=newer.layout or accepted.layout)


def _add_contracts(message: pb.Registration | pb.Amendment, table: Table) -> Layout:
    table.require("type", "strike", "years", "vol")
    pieces = _wire.nested(type(message), "contracts", table.contracts(_ALL))
    pieces += _wire.packed(type(message), "vols", table.column("vol"))
    message.MergeFromString(b"".join(pieces))
    frame = None if table.frame is None else table.frame.copy()
    return Layout(table.shape, frame, frozenset(filter(table.per_option, _RATES)))


def _copy_shared_fields(source: Any, target: Any) -> None:
    for name in filter(source.HasField, _SHARED_FIELDS):
        value = getattr(source, name)
        if isinstance(value, float):
            setattr(target, name, value)
        else:
            getattr(target, name).CopyFrom(value)


def _broadcast(vols: Any, shape: tuple[int, ...]) -> Any:
    try:
        return np.broadcast_to(vols, shape).reshape(-1)
    except ValueError:
        raise ValueError(f"vol has the shape {vols.shape}, and the chain {shape}") from None
