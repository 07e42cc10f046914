"""Python client of theo, a low-latency option-pricing server.

>>> import theo
>>> with theo.Client() as client:
...     puts = client.price(type="put", spot=100, strike=[95, 100], years=0.3, rate=0.05, vol=0.25)
>>> puts.price.round(2)
array([2.68, 4.71])
"""

from theo._async_client import AsyncClient, AsyncSimulation, AsyncSubscription
from theo._client import Client, Simulation, Subscription
from theo._connection import Tls
from theo._daemon import PrivateDaemon
from theo._errors import Error
from theo._events import Disconnected, Event, Prices, Reconnected, Refused
from theo._gas import Checkpoint, GasError, GasProgress, GasResult, Snapshot
from theo._linear import Solution, SolveError, SolveProgress
from theo._market import Curve, Dividend
from theo._results import ImpliedVols, Info, Scenarios, Valuations
from theo._version import __version__

__all__ = [
    "AsyncClient",
    "AsyncSimulation",
    "AsyncSubscription",
    "Checkpoint",
    "Client",
    "Curve",
    "Disconnected",
    "Dividend",
    "Error",
    "Event",
    "GasError",
    "GasProgress",
    "GasResult",
    "ImpliedVols",
    "Info",
    "Prices",
    "PrivateDaemon",
    "Reconnected",
    "Refused",
    "Scenarios",
    "Simulation",
    "Snapshot",
    "Solution",
    "SolveError",
    "SolveProgress",
    "Subscription",
    "Tls",
    "Valuations",
    "__version__",
]
