import asyncio
import inspect
import os

import pytest

import theo
from support import Daemon


def pytest_configure():
    if "THEOD" not in os.environ:
        raise pytest.UsageError("set THEOD to the daemon to test with, such as build/bin/theod")
    os.environ["THEOD"] = os.path.abspath(os.environ["THEOD"])


class Blocking:
    """Runs an asyncio object's methods to their end, so that one test serves both clients."""

    def __init__(self, target, runner):
        self._target, self._runner = target, runner

    def __getattr__(self, name):
        attribute = getattr(self._target, name)
        if not callable(attribute):
            return attribute

        async def call(*args, **kwargs):
            result = attribute(*args, **kwargs)
            if isinstance(result, theo.AsyncSubscription | theo.AsyncSimulation):
                return Blocking(result, self._runner)
            return await result if inspect.isawaitable(result) else result

        return lambda *args, **kwargs: self._runner.run(call(*args, **kwargs))

    def __iter__(self):
        async def wait(awaitable):
            return await awaitable

        items = aiter(self._target)
        try:
            while item := self._runner.run(wait(anext(items, None))):
                yield item
        finally:
            self._runner.run(wait(items.aclose()))


@pytest.fixture(scope="session")
def runner():
    with asyncio.Runner() as runner:
        yield runner


@pytest.fixture(params=["blocking", "asyncio"])
def connect(request, runner):
    """Makes clients of either kind, and closes them after the test."""
    clients = []

    def connect(*args, **kwargs):
        if request.param == "blocking":
            clients.append(theo.Client(*args, **kwargs))
        else:
            clients.append(Blocking(runner.run(theo.AsyncClient.connect(*args, **kwargs)), runner))
        return clients[-1]

    yield connect
    for client in clients:
        client.close()


@pytest.fixture(scope="session")
def daemon():
    with Daemon("127.0.0.1:0") as daemon:
        yield daemon


@pytest.fixture
def client(connect, daemon):
    return connect(daemon.address)


@pytest.fixture
def own_daemon(tmp_path_factory):
    """One that the test may stop. On a unix socket, nothing else can take its address meanwhile."""
    with Daemon(f"unix:{tmp_path_factory.mktemp('theod')}/s") as daemon:
        yield daemon
