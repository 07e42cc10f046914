import signal

import numpy as np
import pandas as pd
import pytest

import theo
from support import PATIENCE, PUT, TOLERANCE, black_scholes


def until(subscription, kind, holds=lambda event: True):
    while True:
        event = subscription.receive(PATIENCE)
        assert event is not None
        if isinstance(event, kind) and holds(event):
            return event


def prices(subscription, tick_id=0, version=0):
    return until(subscription, theo.Prices, lambda p: p.tick_id >= tick_id and p.version >= version)


def assert_prices(event, **changes):
    expected = black_scholes(**PUT | changes)
    assert event.valuations.price.shape == expected.shape
    np.testing.assert_allclose(event.valuations.price, expected, rtol=0, atol=TOLERANCE)


def test_the_last_tick_is_answered_before_the_end(client):
    subscription = client.subscribe()
    strikes = [[90, 95], [100, 105]]
    subscription.register("XYZ", **PUT | {"strike": strikes}, greeks="delta")
    for spot in np.linspace(100, 101, 500):
        last = subscription.tick("XYZ", spot)
    subscription.finish()
    event = prices(subscription, last)
    assert (event.chain, event.tick_id, event.spot) == ("XYZ", 500, 101)
    assert_prices(event, strike=strikes, spot=101)
    assert (event.valuations.delta < 0).all()
    assert subscription.receive(PATIENCE) is None
    with pytest.raises(RuntimeError, match="no more input"):
        subscription.tick("XYZ", 100)


def test_iteration(daemon, runner):
    def feed(subscription):
        subscription.register("XYZ", **PUT)
        subscription.tick("XYZ", 99)
        subscription.finish()

    async def iterate():
        async with theo.AsyncClient(daemon.address) as client, client.subscribe() as subscription:
            feed(subscription)
            return [event.spot async for event in subscription]

    assert runner.run(iterate())[-1] == 99
    with theo.Client(daemon.address) as client, client.subscribe() as subscription:
        feed(subscription)
        assert [event.spot for event in subscription][-1] == 99


def test_new_contracts_bring_their_frame(client):
    subscription = client.subscribe()
    subscription.register("XYZ", pd.DataFrame(PUT | {"strike": [90, 95]}))
    assert prices(subscription).to_frame()["strike"].tolist() == [90, 95]
    contracts = pd.DataFrame({"type": "call", "strike": [99, 100, 101], "years": 1, "vol": 0.2})
    subscription.amend("XYZ", contracts)
    event = prices(subscription, version=subscription.amend("XYZ", vol=0.3))
    assert_prices(event, type="call", strike=[99, 100, 101], years=1, vol=0.3)
    assert list(event.to_frame()) == [*contracts, "price", "status"]


def test_new_contracts_keep_the_style_and_name_what_they_lose(client):
    subscription = client.subscribe()
    subscription.register("XYZ", **PUT, style="american", vol_slope=-0.1)
    with pytest.warns(UserWarning, match="their own vol_slope"):
        version = subscription.amend("XYZ", type="put", strike=150, years=0.3, vol=0.25)
    assert prices(subscription, version=version).valuations.price == pytest.approx(50)


def test_vols_for_refused_contracts_are_refused_too(connect, own_daemon):
    subscription = connect(own_daemon.address).subscribe(lease=PATIENCE)
    subscription.register("XYZ", **PUT)
    prices(subscription)
    own_daemon.pause()
    subscription.amend("XYZ", type="call", strike=90, expiry="2030-01-18", vol=0.2)
    version = subscription.amend("XYZ", vol=0.9)
    own_daemon.process.send_signal(signal.SIGCONT)
    refused = until(subscription, theo.Refused, lambda event: event.version == version)
    assert "which were refused" in str(refused.error)
    assert_prices(prices(subscription, subscription.tick("XYZ", 101)), spot=101)


def test_a_time_of_day_after_a_date_reads_the_dates_by_the_clock(client):
    put = {name: value for name, value in PUT.items() if name != "years"}
    put |= {"expiry": "2026-06-18", "dividends": "2026-04-16:5"}
    subscription = client.subscribe()
    subscription.register("XYZ", **put, as_of="2026-04-15")
    version = subscription.amend("XYZ", as_of="2026-04-16T12:00")
    expected = client.price(**put, as_of="2026-04-16T12:00").price
    np.testing.assert_allclose(prices(subscription, version=version).valuations.price, expected)
    subscription.register("XYZ", **put, as_of="2026-01-15")
    with pytest.warns(UserWarning, match="an hour from their close"):
        subscription.amend("XYZ", as_of="now")


def test_wrong_input_is_refused_at_once(client):
    subscription = client.subscribe()
    subscription.register("XYZ", **PUT | {"rate": [0.01, 0.02]})
    with pytest.raises(KeyError, match="ABC"):
        subscription.tick("ABC", 100)
    with pytest.raises(ValueError, match="spot nan"):
        subscription.tick("XYZ", np.nan)
    with pytest.raises(ValueError, match="per option"):
        subscription.amend("XYZ", rate=0.03)
    with pytest.raises(ValueError, match="shape"):
        subscription.amend("XYZ", vol=[0.1, 0.2, 0.3])
    with pytest.raises(ValueError, match="one spot"):
        subscription.register("ABC", **PUT | {"spot": [1, 2]})
    assert_prices(prices(subscription), rate=[0.01, 0.02])


def test_a_removed_chain_is_silent(client):
    subscription = client.subscribe()
    subscription.register("XYZ", **PUT)
    subscription.tick("XYZ", 99)
    subscription.remove("XYZ")
    with pytest.raises(TimeoutError):
        subscription.receive(0.1)


@pytest.mark.parametrize("ending", [signal.SIGKILL, signal.SIGTERM], ids=lambda s: s.name)
def test_a_new_daemon_gets_the_accepted_inputs_and_the_last_tick(connect, own_daemon, ending):
    subscription = connect(own_daemon.address).subscribe()
    subscription.register("XYZ", **PUT)
    subscription.amend("XYZ", vol=0.3, dividends=[theo.Dividend(0.1, fraction=0.02)])
    refused = subscription.amend("XYZ", vol=0.9, dividends=[theo.Dividend(0.1, -1)])
    assert until(subscription, theo.Refused).version == refused
    prices(subscription, version=subscription.amend("XYZ", dividend_yield=0.01))

    own_daemon.process.send_signal(ending)
    until(subscription, theo.Disconnected)
    assert not subscription.connected
    own_daemon.kill()
    tick = subscription.tick("XYZ", 105)
    version = subscription.amend("XYZ", rate=0.02)
    own_daemon.start()

    assert subscription.receive(PATIENCE) == theo.Reconnected()
    event = prices(subscription, tick, version)
    assert_prices(event, spot=105 * 0.98, vol=0.3, rate=0.02, dividend_yield=0.01)


def test_an_update_in_flight_at_a_crash_is_judged_by_the_next_daemon(connect, own_daemon):
    subscription = connect(own_daemon.address).subscribe()
    subscription.register("XYZ", **PUT)
    prices(subscription)
    own_daemon.pause()
    refused = subscription.amend("XYZ", vol=0.9, dividends=[theo.Dividend(0.1, -1)])
    accepted = subscription.amend("XYZ", rate=0.02)
    own_daemon.kill()
    own_daemon.start()
    assert until(subscription, theo.Refused).version == refused
    assert_prices(prices(subscription, version=accepted), rate=0.02)


def test_a_timer_gives_prices_without_a_tick(client):
    subscription = client.subscribe()
    put = {name: value for name, value in PUT.items() if name != "years"}
    inputs = {"expiry": "2035-01-19", "follow_clock": True, "result_interval_seconds": 0.02}
    subscription.register("A", **put, **inputs)
    first, second = subscription.receive(PATIENCE), subscription.receive(PATIENCE)
    assert second.tick_id == first.tick_id
    assert second.valuation_time > first.valuation_time
