import io
import json
import os
import subprocess
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import theo
from support import PUT, PUT_PRICE

SURFACE = Path(__file__).parents[1] / "data/formats/v1/surface.json"
THEO = Path(os.environ.get("THEOD", "")).with_name("theo")


def changed(folder, **changes):
    path = folder / "surface.json"
    path.write_text(json.dumps(json.loads(SURFACE.read_text()) | changes))
    return path


@pytest.fixture(params=["with dividends and a clock", "of a future"])
def surface(request, tmp_path):
    if request.param != "of a future":
        return SURFACE
    expiries = [e | {"yield": e["rate"]} for e in json.loads(SURFACE.read_text())["expiries"]]
    return changed(
        tmp_path, market_kind="future", dividends=[], style="european", expiries=expiries
    )


def book():
    stored = json.loads(SURFACE.read_text())
    last = pd.Timestamp(stored["expiries"][-1]["date"])
    expiries = [str((last - pd.Timedelta(days=days)).date()) for days in (0, 3)]
    rows = [
        (kind, round(stored["spot"] * moneyness), expiry, 2)
        for expiry in expiries
        for kind, moneyness in (("put", 0.95), ("call", 1), ("put", 1.1))
    ]
    return pd.DataFrame(rows, columns=["type", "strike", "expiry", "position"])


def command(verb, frame, surface, *flags):
    run = [THEO, verb, "-", "--format=csv", f"--surface={surface}", *flags]
    done = subprocess.run(run, input=frame.to_csv(index=False), capture_output=True, text=True)
    assert done.stdout, done.stderr
    return pd.read_csv(io.StringIO(done.stdout))


def assert_same(ours, theirs, *names):
    assert (theirs["status"] == "ok").all()
    for name in names:
        np.testing.assert_allclose(ours[name], theirs[name], rtol=1e-4, atol=1e-5, err_msg=name)


def test_prices_are_the_commands(client, surface):
    columns = ["delta", "smart_delta"]
    ours = client.price(book(), surface=surface, with_columns=columns)
    assert_same(
        ours, command("price", book(), surface, "--with=delta,smart_delta"), "price", *columns
    )

    spot = 1.03 * json.loads(SURFACE.read_text())["spot"]
    moved = client.price(book(), surface=surface, spot=spot, ssr=1.5)
    assert_same(moved, command("price", book(), surface, f"--spot={spot}", "--ssr=1.5"), "price")


def test_scenarios_are_the_commands(client, surface):
    ours = client.scenario(book(), surface=surface, spot_shifts=[-0.05, 0.05], ssr=0).totals
    flags = ["--spot-shifts=-5%,5%", "--ssr=0", "--totals"]
    assert_same({"value": ours["price"]}, command("scenario", book(), surface, *flags), "value")


def test_a_day_shift_past_the_surfaces_dividend_is_warned_of(client):
    with pytest.warns(UserWarning, match="passes a dividend"):
        client.scenario(book(), surface=SURFACE, day_shifts=50)


def test_risk_is_the_commands(client, surface):
    held = book()
    held.loc[len(held)] = ["stock", np.nan, "", 100]
    held.loc[len(held)] = ["future", np.nan, held["expiry"][0], -30]
    theirs = command("risk", held, surface).head(1)
    assert_same(client.risk(held, surface=surface), theirs, "value", "delta", "cash_delta")


def test_a_frames_own_market_is_passed_over(client):
    stale = book().assign(spot=1, vol=9, rate=1, dividend_yield=1, dividends="0.01:5", years=7)
    prices = [client.price(frame, surface=SURFACE)["price"] for frame in (stale, book())]
    pd.testing.assert_series_equal(*prices)


def test_a_contract_that_the_surface_lacks_fails_alone(client):
    spot = json.loads(SURFACE.read_text())["spot"]
    inputs = {"type": "put", "strike": [spot, spot, spot, -1], "years": [0.05, 10, -1, 0.05]}
    statuses = client.price(surface=SURFACE, **inputs).status
    assert list(statuses) == ["ok", "no_surface", "expired", "invalid_strike"]
    totals = client.scenario(surface=SURFACE, position=1, **inputs).totals
    assert totals.status.item() == "no_surface"
    future = client.risk(type="future", strike=0, years=10, position=1, surface=SURFACE)
    assert future["status"].item() == "no_surface"


def test_inputs_that_contradict_the_surface_are_refused(client, tmp_path):
    with pytest.raises(TypeError, match="rate does not go with a surface"):
        client.price(book(), surface=SURFACE, rate=0.04)
    with pytest.raises(TypeError, match="ssr needs a surface"):
        client.price(type="put", spot=1, strike=1, years=1, rate=0, vol=0.2, ssr=1)
    with pytest.raises(ValueError, match="a future for each expiry"):
        client.price(book(), surface=changed(tmp_path, on_futures=True), spot=100)


def test_a_surface_prices_no_other_underlying(client, tmp_path):
    rows = pd.DataFrame({"underlying": ["XYZ", "A", "B"], "type": ["put", "put", "stock"]})
    risk = client.risk(rows, strike=250, years=0.1, position=1, surface=SURFACE)
    assert risk["status"].tolist() == ["no_surface", "no_surface", "ok"]
    rows = pd.DataFrame({"id": ["XYZ260618P250", "XYZW260618P250"], "type": "put", "strike": 250})
    assert client.price(rows, years=0.1, surface=SURFACE)["status"].tolist() == ["ok", "no_surface"]
    weekly = changed(tmp_path, roots=["XYZW"])
    assert client.price(rows, years=0.1, surface=weekly)["status"].tolist() == ["ok", "ok"]
    with pytest.raises(ValueError, match="the surface is of XYZ"):
        client.subscribe().register("A", rows, years=0.1, spot=250, surface=SURFACE)


def test_a_surface_keeps_its_products_hours(client, tmp_path):
    stored = json.loads(changed(tmp_path, time_zone="Asia/Kolkata", close="15:30:00").read_text())
    stored.pop("calendar", None), stored.pop("closed_weight", None)
    (tmp_path / "surface.json").write_text(json.dumps(stored))
    expiry = ["2026-04-20", "2026-04-20 15:30", "2026-04-20T10:00Z"]
    price = client.price(type="put", strike=250, expiry=expiry, surface=tmp_path / "surface.json")
    assert price.price.tolist() == [price.price[2]] * 3


def test_a_books_pitfalls_are_warned_of_at_the_callers_line():
    rows = pd.DataFrame({"underlying": ["A", "B"], "position": 1} | PUT)
    with theo.Client() as client:
        with pytest.warns(UserWarning, match="one spot stands for both") as caught:
            client.risk(rows, spot=100)
        assert caught[0].filename == __file__
        with pytest.warns(UserWarning, match="'Side' is not used"):
            client.risk(rows.assign(Side=["Long", "Short"]))
        with pytest.warns(UserWarning, match="'lot_size' is not used"):
            client.risk(rows.assign(lot_size=100))
        held = client.risk(rows.assign(type=["put", "stock"]), multiplier=100)
        assert held["value"].tolist() == pytest.approx([100 * PUT_PRICE, 100], abs=0.3)
        with pytest.raises(ValueError, match="cannot add premiums in one coin"):
            client.scenario(rows.assign(market_kind=["coin", "spot"], rate=0))
