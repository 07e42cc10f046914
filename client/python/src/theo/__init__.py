"""Python client of theo, a low-latency option-pricing server.

>>> import theo
>>> with theo.Client() as client:
...     puts = client.price(type="put", spot=100, strike=[95, 100], years=0.3, rate=0.05, vol=0.25)
>>> puts.price.round(2)
array([2.68, 4.71])
"""

from theo._async_client import AsyncClient, AsyncSubscription
from theo._client import Client, Subscription
from theo._connection import Tls
from theo._daemon import PrivateDaemon
from theo._errors import Error
from theo._events import Disconnected, Event, Prices, Reconnected, Refused
from theo._market import Curve, Dividend
from theo._results import ImpliedVols, Info, Scenarios, Valuations
from theo._version import __version__

__all__ = [
    "AsyncClient",
    "AsyncSubscription",
    "Client",
    "Curve",
    "Disconnected",
    "Dividend",
    "Error",
    "Event",
    "ImpliedVols",
    "Info",
    "Prices",
    "PrivateDaemon",
    "Reconnected",
    "Refused",
    "Scenarios",
    "Subscription",
    "Tls",
    "Valuations",
    "__version__",
]
