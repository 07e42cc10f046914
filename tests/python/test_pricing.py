import datetime as dt
import doctest
import io
import os
import signal
import subprocess
from pathlib import Path

import grpc
import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import theo
from support import PUT, PUT_PRICE, TOLERANCE, black_scholes

UNTIMED = {name: value for name, value in PUT.items() if name != "years"}
UNPRICED = {name: value for name, value in PUT.items() if name != "vol"}


def assert_close(actual, expected, tolerance=TOLERANCE):
    assert np.shape(actual) == np.shape(expected)
    assert_allclose(actual, expected, rtol=0, atol=tolerance)


def test_scalars_give_a_scalar(client):
    result = client.price(**PUT)
    assert_close(result.price, PUT_PRICE)
    assert (result.status, result.backend, result.degraded) == ("ok", "cpu", False)


def test_the_example_in_the_docstring():
    assert doctest.testmod(theo) == (0, 3)


def test_arrays_broadcast(client):
    inputs = {
        "type": np.array(["put", "call"])[:, None, None],
        "spot": [[95], [100], [105]],
        "strike": np.arange(80, 120, 5.0)[::2],
        "years": 0.5,
        "rate": [0.01, 0.02, 0.03, 0.04],
        "vol": np.float32(0.25),
        "dividend_yield": 0.01,
    }
    assert_close(client.price(**inputs).price, black_scholes(**inputs))


def test_no_options_give_no_prices(client):
    assert client.price(**PUT | {"strike": []}).price.shape == (0,)


def test_more_options_than_a_request_may_hold(client):
    strikes = np.linspace(50, 150, client.info().max_options + 7)
    prices = client.price(**PUT | {"strike": strikes}, method="closed_form").price
    assert (np.diff(prices) > 0).all()
    assert_close(prices[::9973], black_scholes(**PUT | {"strike": strikes[::9973]}), 1e-9)


def test_greeks_come_only_on_request(client):
    def slope(name, step):
        up, down = (black_scholes(**PUT | {name: PUT[name] + s}) for s in (step, -step))
        return (up - down) / (2 * step)

    result = client.price(**PUT, greeks=True)
    assert_close(result.delta, slope("spot", 1e-3), 1e-3)
    assert_close(result.gamma, 0.028670, 3e-4)
    assert_close(result.theta_per_day, -slope("years", 1e-5) / 365, 3e-4)
    assert_close(result.vega_per_point, slope("vol", 1e-5) / 100, 2e-3)
    assert_close(result.rho_per_point, slope("rate", 1e-5) / 100, 3e-3)
    some = client.price(**PUT, greeks=["gamma"])
    assert list(some.columns) == ["price", "gamma"]
    with pytest.raises(AttributeError, match="delta was not asked for"):
        _ = some.delta


def test_settings_reach_the_daemon(client):
    assert_close(client.price(**PUT, accuracy="paper").price, 4.6921, 2e-4)
    fine = client.price(**PUT, accuracy="paper", paper_price_steps=600, paper_time_step_years=0.005)
    assert_close(fine.price, PUT_PRICE, 2e-3)
    assert client.price(**PUT, style="american", method="closed_form").status == "unsupported"


def test_a_bad_value_fails_its_option_alone(client):
    result = client.price(
        type=[" P", "straddle", "Put", "put", "put", None],
        spot=[100, 100, 100, np.nan, 100, 100],
        strike=[100, 100, -1, 100, 100, 100],
        vol=np.ma.masked_array([0.25] * 6, [0, 0, 0, 0, 1, 0]),
        years=0.3,
        rate=0.05,
    )
    reasons = [f"invalid_{name}" for name in ("type", "strike", "spot", "vol", "type")]
    assert result.status.tolist() == ["ok", *reasons]
    assert_array_equal(result.ok, np.isfinite(result.price))
    assert_close(result.price[0], PUT_PRICE)


@pytest.mark.parametrize(
    ("inputs", "error", "words"),
    [
        ({"rate": None}, TypeError, "rate is missing"),
        ({"sigma": 0.2}, TypeError, "sigma"),
        ({"expiry": "2030-01-18"}, TypeError, "not both"),
        ({"strike": [1, 2], "vol": [1, 2, 3]}, ValueError, r"'strike': \(2,\)"),
        ({"strike": ["high"]}, ValueError, "strike must hold numbers"),
        ({"years": np.timedelta64(30, "D")}, ValueError, "years must hold numbers"),
        ({"accuracy": "best"}, ValueError, "accuracy must be one of"),
        ({"greeks": ["vega"]}, ValueError, "vega_per_point"),
        ({"dividends": "soon:1"}, ValueError, "soon:1"),
        ({"as_of": dt.datetime(2030, 1, 1, 12)}, ValueError, "no time zone"),
        ({"as_of": np.datetime64("2400-01-01T00:00")}, ValueError, "2260"),
    ],
)
def test_a_wrong_call_names_its_cause(client, inputs, error, words):
    with pytest.raises(error, match=words):
        client.price(**PUT | inputs)


def test_a_refused_request_is_an_error(client):
    with pytest.raises(theo.Error, match="valuation_time") as refusal:
        client.price(**UNTIMED, expiry="2030-01-18")
    assert refusal.value.code == grpc.StatusCode.INVALID_ARGUMENT


def test_timeout(connect, own_daemon):
    client = connect(own_daemon.address)
    own_daemon.pause()
    with pytest.raises(theo.Error, match="DEADLINE_EXCEEDED"):
        client.price(**PUT, timeout=0.1)
    own_daemon.process.send_signal(signal.SIGCONT)


@pytest.mark.parametrize(
    "expiry",
    [
        "2030-01-18",
        "2030-01-18T16:00",
        "2030-01-18T22:00+01:00",
        dt.date(2030, 1, 18),
        dt.datetime(2030, 1, 18, 21, tzinfo=dt.UTC),
        np.datetime64("2030-01-18"),
        np.datetime64("2030-01-18T21:00"),
        pd.Timestamp("2030-01-18 15:00", tz="America/Chicago"),
        pd.DatetimeIndex(["2030-01-18 21:00"], tz="UTC"),
        pd.Series(pd.to_datetime(["2030-01-18 16:00"])).dt.tz_localize("America/New_York"),
        pd.Series([dt.date(2030, 1, 18)]),
    ],
    ids=lambda expiry: type(expiry).__name__,
)
def test_every_spelling_of_an_hour_before_the_close(client, expiry):
    result = client.price(**UNTIMED, expiry=expiry, as_of="2030-01-18T20:00Z", method="closed_form")
    assert_allclose(result.price, black_scholes(**UNTIMED, years=1 / 365 / 24), rtol=1e-9)


def test_a_missing_expiry_fails_its_option_alone(client):
    for expiry in (["2030-01-18", None], np.array(["2030-01-18T21:00", "NaT"], "datetime64[s]")):
        result = client.price(**UNTIMED, expiry=expiry, as_of="2030-01-01")
        assert result.status.tolist() == ["ok", "expired"]


def test_curves_and_dividends(client):
    result = client.price(
        **PUT | {"rate": theo.Curve([0.1, 1], forward_rates=np.array([0.09, 0.03]))},
        dividend_yield=theo.Curve(["2031-01-01"], zero_rates=[0.02]),
        dividends=[theo.Dividend("2030-02-01", fraction=0.03), theo.Dividend(2, 5.0)],
        as_of="2030-01-01",
    )
    assert_close(result.price, black_scholes(**PUT | {"spot": 97}, dividend_yield=0.02))


def test_a_frame_comes_back_in_order_with_its_columns(client):
    frame = pd.DataFrame(
        {
            "Type": pd.Categorical(["put", "call", "put", "call", None]),
            "underlying": ["B", "A", "B", "B", "é"],
            "spot": [100, 50, 100, 100, 100],
            "strike": pd.array([100, 55, 90, 110, 100], "Int64"),
            "vol": ["25%", "0.3", "20%", "35%", "25%"],
            "yield": [0, 0.01, 0, 0, 0],
            "dividends": [None, "", "0.1:2%|0.2:1%", None, None],
            "note": list("vwxyz"),
        },
        index=[9, 7, 7, 3, 1],
    )
    before = frame.copy()
    priced = client.price(frame, years=0.3, rate=0.05, greeks="delta")
    pd.testing.assert_frame_equal(frame, before)
    pd.testing.assert_frame_equal(priced[frame.columns], before)
    assert list(priced.columns[-3:]) == ["price", "delta", "status"]
    assert priced["status"].tolist() == ["ok"] * 4 + ["invalid_type"]
    expected = black_scholes(
        ["put", "call"] * 2,
        [100, 50, 100 * 0.98 * 0.99, 100],
        [100, 55, 90, 110],
        0.3,
        0.05,
        [0.25, 0.3, 0.2, 0.35],
        [0, 0.01, 0, 0],
    )
    assert_close(priced["price"].iloc[:4], expected)


@pytest.mark.parametrize("label", ["Div Yield (%)", "yield_bp", "borrow", "Exercise", "dividend"])
def test_an_optional_column_under_another_name_is_not_passed_over(client, label):
    frame = pd.DataFrame([PUT | {label: 2}])
    with pytest.raises(ValueError, match="would not be used"):
        client.price(frame)
    priced = client.price(frame, dividend_yield=0, style="european", dividends=[])
    assert_close(priced["price"], [PUT_PRICE])


def test_a_column_name_may_have_spaces(client):
    priced = client.price(pd.DataFrame([PUT | {"Dividend Yield": 0.02}]))
    assert_close(priced["price"], [black_scholes(**PUT, dividend_yield=0.02)])


def test_as_of_picks_expiry_over_years(client):
    frame = pd.DataFrame([PUT | {"expiry": "2027-01-01"}])
    assert_close(client.price(frame)["price"], [PUT_PRICE])
    priced = client.price(frame, as_of="2026-01-01")
    assert_close(priced["price"], [black_scholes(**PUT | {"years": 1})])


def test_a_keyword_must_line_up_with_the_frame(client):
    frame = pd.DataFrame([PUT, PUT])
    with pytest.raises(ValueError, match="index of vol"):
        client.price(frame, vol=pd.Series([0.1, 0.2], index=[1, 0]))
    with pytest.raises(ValueError, match="frame of 2 rows"):
        client.price(frame, vol=[[0.1], [0.2]])


def test_implied_vol(client):
    result = client.implied_vol(**UNPRICED, price=[PUT_PRICE, np.nan, 101])
    assert result.status.tolist() == ["ok", "no_quote", "above_bound"]
    assert_close(result.implied_vol[0], 0.25, 1e-6)


def test_implied_vols_start_where_they_are_told(client):
    puts = UNPRICED | {"strike": [95, 105, 110], "style": "american"}
    prices = client.price(**puts, vol=0.25).price
    # A search that starts on the vol ends there, to the bit.
    vols = client.implied_vol(**puts, price=prices, start_vol=[0.25, np.nan, 0.4]).implied_vol
    assert vols[0] == 0.25
    assert_close(vols, [0.25] * 3, 1e-5)


def test_implied_vol_inverts_a_priced_frame(client):
    frame = pd.DataFrame(PUT | {"strike": [95, 105], "style": "american", "dividends": "0.1:1.5"})
    vols = client.implied_vol(client.price(frame))
    assert_close(vols["implied_vol"], [0.25, 0.25], 3e-4)


def test_scenario_axes_and_totals_across_underlyings(client):
    book = PUT | {"strike": np.array([90, 100, 110])}
    position = np.array([1, -2, 3])
    shifts = {"spot_shifts": [-0.1, 0, 0.05, 0.1], "vol_shifts": [0, 0.1], "day_shifts": [0, 73]}
    days, vols, spots = (
        grid[..., None] for grid in np.meshgrid(*reversed(shifts.values()), indexing="ij")
    )
    shifted = {"spot": 100 * (1 + spots), "vol": 0.25 + vols, "years": 0.3 - days / 365}
    expected = black_scholes(**book | shifted)

    result = client.scenario(**book, **shifts, underlying=["A", "B", "A"], position=position)
    assert_close(result.valuations.price, expected)
    assert_close(result.totals.price, expected @ position, 6 * TOLERANCE)

    frames = client.scenario(
        pd.DataFrame(book | {"position": position / 10, "multiplier": 10}), **shifts
    )
    assert_close(frames.totals["price"], (expected @ position).ravel(), 6 * TOLERANCE)
    row = frames.valuations.query("day_shift == 73 & vol_shift == 0 & spot_shift == 0.05")
    assert row["strike"].tolist() == [90, 100, 110]
    assert_close(row["price"], expected[1, 0, 2])


def test_a_failed_position_fails_the_total(client):
    book = PUT | {"strike": [-1, 100], "underlying": ["A", "B"]}
    result = client.scenario(**book, position=1, totals_only=True)
    assert result.totals.status.item() == "invalid_strike"
    assert np.isnan(result.totals.price).all()
    with pytest.raises(AttributeError, match="totals_only"):
        _ = result.valuations


@pytest.mark.parametrize("as_of", ["2030-03-08", "2030-03-08T12:00"])
def test_a_table_with_dates_gets_the_prices_of_the_theo_command(client, tmp_path, as_of):
    table = tmp_path / "table.csv"
    table.write_text(
        "type,style,spot,strike,expiry,rate,vol,dividends\n"
        "call,american,100,95,2030-03-15,4%,25%,2030-03-12:1.5\n"
        "put,european,100,100,2030-03-09T11:00,4%,25%,\n"
    )
    command = [Path(os.environ["THEOD"]).with_name("theo"), "price", table, "--as-of", as_of]
    theirs = pd.read_csv(
        io.BytesIO(subprocess.check_output([*command, "--server", client.address]))
    )
    ours = client.price(pd.read_csv(table), as_of=as_of)
    assert_close(ours["price"], theirs["price"], 1e-5)
