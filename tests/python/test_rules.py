"""The rules that stand in C++ too, from the cases that both languages are tested on."""

import csv
from pathlib import Path

import pandas as pd
import pytest
from google.protobuf import text_format

from theo._pricing import frame, market
from theo._pricing.inputs import PriceInputs
from theo._pricing.table import Table
from theo._pricing.tickers import ticker_of
from theo._subscriptions.updates import Update, fold
from theo.v1 import subscription_pb2 as pb

RULES = Path(__file__).resolve().parents[1] / "data/rules"


def rows(name):
    return list(csv.reader((RULES / name).read_text().splitlines()))[1:]


@pytest.mark.parametrize("case", (RULES / "amendments.txt").read_text().split("\n\n")[1:])
def test_an_amendment_is_folded(case):
    before, change, after = case.splitlines()
    accepted = pb.ChainUpdate(registration=text_format.Parse(before, pb.Registration()))
    newer = pb.ChainUpdate(amendment=text_format.Parse(change, pb.Amendment()))
    folded = fold(Update(accepted, None), Update(newer, None))
    assert folded.message.registration == text_format.Parse(after, pb.Registration())


@pytest.mark.parametrize(("name", "ticker"), rows("underlyings.csv"))
def test_a_name_starts_with_its_ticker(name, ticker):
    assert ticker_of(name) == ticker


@pytest.mark.parametrize(("as_of", "kind", "when", "hours"), rows("dates.csv"))
def test_a_date_becomes_an_instant(as_of, kind, when, hours):
    usual = market.hours_for(as_of)
    start = market.instant_nanos(as_of, usual.close)
    end = market.instant_nanos(when, usual.close if kind == "expiry" else usual.open)
    assert (end - start) / 3600e9 == float(hours)


@pytest.mark.parametrize(("as_of", "expiry", "ex", "expiry_hours", "ex_hours"), rows("order.csv"))
def test_a_dividend_stays_on_its_side_of_the_expiry(as_of, expiry, ex, expiry_hours, ex_hours):
    for dividends in (f"{ex}:1", [market.Dividend(ex, 1)]):
        table = Table(None, {"as_of": as_of, "expiry": expiry, "dividends": dividends}, PriceInputs)
        (part,) = table.parts(1)
        start = part.market.valuation_time.ToNanoseconds()
        assert (table.column("expiry")[0] - start) / 3600e9 == float(expiry_hours)
        assert (part.market.dividends[0].ex_time.ToNanoseconds() - start) / 3600e9 == float(
            ex_hours
        )


def test_pillars_keep_their_order():
    curve = market.Curve(["2026-06-19", "2026-06-19T16:30"], zero_rates=[0.04, 0.05])
    first, second = market.curve_message(curve, market.hours_for("2026-01-15")).unix_nanos
    assert second - first == 1800e9


@pytest.mark.parametrize(("name", "header"), rows("columns.csv"))
def test_an_input_with_a_default_is_not_passed_over_under_another_name(name, header):
    name = {"yield": "dividend_yield"}.get(name, name)
    with pytest.raises(ValueError, match=f"would not be used as {name}"):
        frame.with_frame(pd.DataFrame({header: [0]}), {}, {name})
