import re
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import theo
from support import PATIENCE, Daemon, black_scholes

ROOT = Path(__file__).parents[2]
SAMPLES = ROOT / "tests/data/formats/v1"
CONTRACTS = pd.DataFrame(
    [(kind, k, years) for years in (0.2, 0.6) for k in range(85, 116) for kind in ("put", "call")],
    columns=["type", "strike", "years"],
)


def quotes(spot=100, vol=0.25):
    price = black_scholes(**CONTRACTS.to_dict("list"), spot=spot, rate=0.04, vol=vol)
    return {"bid": pd.Series(price - 0.02), "ask": pd.Series(price + 0.02)}


def answer(subscription, version):
    """The fit, if one comes, and the prices or refusal of that version."""
    fit = None
    while True:
        event = subscription.receive(PATIENCE)
        assert event is not None
        fit = event if isinstance(event, theo.Fitted) else fit
        if isinstance(event, theo.Prices | theo.Refused) and event.version == version:
            return fit, event


def inside(event, bid, ask):
    return (bid <= event.valuations.price) & (event.valuations.price <= ask)


def test_quotes_in_and_theos_out(client):
    subscription = client.subscribe()
    version = subscription.register("XYZ", CONTRACTS, spot=100, rate=0.04, **quotes())
    fit, event = answer(subscription, version)
    assert inside(event, **quotes()).all()
    np.testing.assert_allclose(fit.to_frame()["level"], 0.25, atol=1e-3)

    # A Series goes by its labels.
    later = quotes(101, 0.3)
    some = {side: column[:5:-1] for side, column in later.items()}
    with pytest.raises(ValueError, match="118 of the chain's 124 contracts"):
        subscription.amend("XYZ", **some)
    every = {side: column.reindex(CONTRACTS.index[::-1]) for side, column in some.items()}
    fit, event = answer(subscription, subscription.amend("XYZ", **every))
    assert inside(event, **later).all()
    assert fit.spot == pytest.approx(101, abs=0.02)

    version = subscription.register("ABC", CONTRACTS, spot=fit.spot, surface=fit.surface)
    assert inside(answer(subscription, version)[1], **later).all()


def test_sheets_are_renewed_from_new_quotes(client):
    subscription = client.subscribe()
    subscription.register("XYZ", CONTRACTS, spot=100, rate=0.04, sheets=True, **quotes())
    later = quotes(vol=0.3)
    version = subscription.amend("XYZ", **later)
    subscription.wait("XYZ", 100, version=version, timeout=PATIENCE)
    price = subscription.read("XYZ", 100).valuations.price
    assert ((later["bid"] <= price) & (price <= later["ask"])).all()


def test_a_chain_takes_a_stored_surface(client):
    expected = pd.read_csv(SAMPLES / "surface_prices.csv")
    stored = pd.read_json(SAMPLES / "surface.json", typ="series")
    subscription = client.subscribe()
    version = subscription.register(
        "XYZ",
        expected[["type", "strike", "expiry"]],
        spot=stored["spot"],
        surface=SAMPLES / "surface.json",
    )
    event = answer(subscription, version)[1]
    np.testing.assert_allclose(event.valuations.price, expected["price"], atol=1e-3)
    with pytest.raises(ValueError, match="no surface"):
        subscription.amend("XYZ", surface=SAMPLES / "probe.json")


def test_the_newest_quotes_are_fitted_again_after_an_outage(tmp_path):
    with Daemon(f"unix:{tmp_path}/socket") as daemon, theo.Client(daemon.address) as client:
        subscription = client.subscribe()
        subscription.register("XYZ", CONTRACTS, spot=100, rate=0.04, **quotes())
        version = subscription.amend("XYZ", **quotes(vol=0.3))
        answer(subscription, version)
        daemon.kill()
        daemon.start()
        fit, event = answer(subscription, version)
        assert fit is not None
        assert inside(event, **quotes(vol=0.3)).all()


DATED = CONTRACTS.assign(
    expiry=pd.Timestamp("2026-03-02T16:00Z") + pd.to_timedelta(365 * CONTRACTS["years"], "D")
).drop(columns="years")


def prices_at(subscription, version, tick):
    while True:
        event = answer(subscription, version)[1]
        assert isinstance(event, theo.Prices), event
        if event.tick_id >= tick:
            return event


def test_quotes_are_fitted_at_the_spot_of_the_last_read(client):
    subscription = client.subscribe()
    market = {"spot": 100, "rate": 0.04, "max_spot_move": 0, "sheets": True}
    subscription.register("XYZ", CONTRACTS, **market, **quotes())
    subscription.wait("XYZ", 100, timeout=PATIENCE)
    subscription.read("XYZ", 100.01)
    subscription.read("XYZ", 100.05)
    version = subscription.amend("XYZ", **quotes(100.05))
    while not (
        isinstance(e := subscription.receive(PATIENCE), theo.Fitted) and e.version == version
    ):
        assert not isinstance(e, theo.Refused | None)
    assert e.spot == 100.05


def test_a_tick_back_to_the_spot_of_the_quotes_outlasts_an_outage(tmp_path):
    with Daemon(f"unix:{tmp_path}/socket") as daemon, theo.Client(daemon.address) as client:
        subscription = client.subscribe()
        version = subscription.register("XYZ", CONTRACTS, spot=100, rate=0.04, **quotes(101))
        assert answer(subscription, version)[1].spot == pytest.approx(101, abs=0.02)
        tick = subscription.tick("XYZ", 100)
        assert prices_at(subscription, version, tick).spot == 100
        daemon.kill()
        daemon.start()
        while not isinstance(subscription.receive(PATIENCE), theo.Reconnected | None):
            pass
        assert prices_at(subscription, version, tick).spot == 100


def test_inputs_that_a_surface_overrides_or_outdates_are_named(client):
    subscription = client.subscribe()
    contracts = pd.read_csv(SAMPLES / "surface_prices.csv")[["type", "strike", "expiry"]]
    on_surface = {"spot": 250, "surface": SAMPLES / "surface.json"}
    with pytest.warns(UserWarning, match="rate is not used while the chain has a surface") as said:
        subscription.register("XYZ", contracts, rate=0.1, **on_surface)
    assert said[0].filename.endswith(("conftest.py", "test_live_surfaces.py"))
    version = subscription.register("XYZ", contracts, as_of="2026-04-14", **on_surface)
    assert "of a later time than the chain" in str(answer(subscription, version)[1].error)


@pytest.mark.parametrize("most", [0, 0.1])
def test_old_quotes_keep_their_spot_and_time(tmp_path, most):
    expected = black_scholes(
        **CONTRACTS.assign(years=CONTRACTS["years"] - 0.1).to_dict("list"),
        spot=112,
        rate=0.04,
        vol=0.3,
    )
    with Daemon(f"unix:{tmp_path}/socket") as daemon, theo.Client(daemon.address) as client:
        subscription = client.subscribe()
        market = {"spot": 100, "rate": 0.04, "as_of": "2026-03-02T16:00Z", "max_spot_move": most}
        subscription.register("XYZ", DATED, **market, **quotes())
        subscription.tick("XYZ", 101)
        subscription.amend("XYZ", **quotes(101, 0.3))
        tick = subscription.tick("XYZ", 112)
        subscription.amend("XYZ", as_of="2026-04-08T04:00Z")
        version = subscription.amend("XYZ", rate=0.04)
        before = prices_at(subscription, version, tick)
        daemon.kill()
        daemon.start()
        while not isinstance(subscription.receive(PATIENCE), theo.Reconnected | None):
            pass
        for event in (before, prices_at(subscription, version, tick)):
            assert event.spot == 112
            np.testing.assert_allclose(event.valuations.price, expected, atol=0.01)


@pytest.mark.parametrize(("far", "refused"), [(100, False), (103, True)])
def test_expiries_on_different_futures_cannot_share_one(client, far, refused):
    future = np.where(CONTRACTS["years"] < 0.5, 100, far)
    price = black_scholes(
        **CONTRACTS.to_dict("list"), spot=future, rate=0.04, dividend_yield=0.04, vol=0.25
    )
    market = {"spot": 100, "rate": 0.04, "market_kind": "future"}
    sides = {"bid": price - 0.02, "ask": price + 0.02}
    subscription = client.subscribe()
    version = subscription.register("own", CONTRACTS, future=CONTRACTS["years"], **market, **sides)
    fit, event = answer(subscription, version)
    assert inside(event, **sides).all()
    for source in (market | sides, {"spot": 100, "surface": fit.surface}):
        event = answer(subscription, subscription.register("one", CONTRACTS, **source))[1]
        if refused:
            assert "its own place in futures" in str(event.error)
        else:
            assert inside(event, **sides).all()


def test_dates_are_read_by_the_calendar_of_the_surface(client):
    subscription = client.subscribe()
    contracts = CONTRACTS[CONTRACTS["years"] < 0.5].drop(columns="years")
    sides = {side: column[contracts.index] for side, column in quotes().items()}
    dated = {"expiry": "2026-03-04", "spot": 100}
    market = {"rate": 0.04, "as_of": "2026-03-03T10:00Z", "calendar": "XEUR"}
    fit, fitted = answer(
        subscription, subscription.register("XYZ", contracts, **dated, **market, **sides)
    )
    version = subscription.register(
        "ABC", contracts, **dated | {"spot": fit.spot}, surface=fit.surface
    )
    prices = fitted.valuations.price
    np.testing.assert_allclose(answer(subscription, version)[1].valuations.price, prices, atol=1e-3)

    # New contracts stay on the surface.
    version = subscription.amend("ABC", contracts[:4], expiry="2026-03-04")
    event = answer(subscription, version)[1]
    np.testing.assert_allclose(event.valuations.price, prices[:4], atol=1e-3)


def test_a_date_stands_for_the_expiry_that_the_surface_has_on_it(client):
    subscription = client.subscribe()
    market = {"spot": 100, "rate": 0.04, "as_of": "2026-03-02T16:00Z"}
    fit, fitted = answer(subscription, subscription.register("XYZ", DATED, **market, **quotes()))
    dates = DATED.assign(expiry=DATED["expiry"].dt.date)
    event = answer(subscription, subscription.register("ABC", dates, spot=100, surface=fit.surface))
    np.testing.assert_allclose(event[1].valuations.price, fitted.valuations.price, atol=1e-4)


def test_an_event_is_implied_live_and_from_a_frame(client):
    as_of = pd.Timestamp("2026-03-02T21:00Z")
    grid = [
        (kind, k, d) for d in (10, 17, 24, 31) for k in range(92, 109) for kind in ("put", "call")
    ]
    chain = pd.DataFrame(grid, columns=["type", "strike", "days"])
    years = chain.pop("days") / 365
    vol = np.sqrt(0.25**2 + np.where(years > 20 / 365, 0.05**2, 0) / years)
    price = black_scholes(**chain.to_dict("list"), years=years, spot=100, rate=0.04, vol=vol)
    chain["expiry"] = as_of + pd.to_timedelta((365 * years).round(), "D")
    sides = {"bid": np.maximum(price - 0.01, 0), "ask": price + 0.01}
    market = {"spot": 100, "rate": 0.04, "as_of": as_of, "style": "european"}
    when = as_of + pd.Timedelta(days=20)

    subscription = client.subscribe()
    version = subscription.register("XYZ", chain, **market, **sides, implied_events=[when])
    assert answer(subscription, version)[0].implied_moves == pytest.approx([0.05], rel=0.02)
    fit = client.fit(chain.assign(**sides), **market, implied_events=[when])
    assert any("5.0" in note and "event" in note for note in fit.attrs["notes"]), fit.attrs["notes"]
    fit = client.fit(chain.assign(**sides), **market, events=[theo.VarianceEvent(when, 0.05)])
    np.testing.assert_allclose(fit["fitted_vol"][fit["strike"] == 100], 0.25, atol=3e-3)


def test_quotes_that_would_be_lost_are_refused(client):
    subscription = client.subscribe()
    subscription.register("XYZ", CONTRACTS, spot=100, rate=0.04, **quotes())
    with pytest.raises(TypeError, match="as keywords"):
        subscription.amend("XYZ", pd.DataFrame(quotes()))
    with pytest.raises(TypeError, match="options does not go"):
        subscription.amend("XYZ", options=[0], bid=1, ask=2)


def test_the_readme_goes_from_quotes_to_a_sheet(client):
    blocks = re.findall(r"```python\n(.*?)```", (ROOT / "README.md").read_text(), re.DOTALL)
    fit = client.fit(ROOT / "docs/examples/chain.csv", rate=0.04)
    names = {"theo": theo, "fit": fit}
    exec(blocks[1], names)
    np.testing.assert_allclose(
        names["theos"]["price"], fit["theo"] + 0.05 * fit["delta"], atol=0.03
    )
