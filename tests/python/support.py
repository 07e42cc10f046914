"""What the tests share."""

import math
import os
import re
import signal
import subprocess
import time
from pathlib import Path

import numpy as np

ROOT = Path(__file__).resolve().parents[2]
# Long enough never to pass in a healthy run.
PATIENCE = 60
# The paper's test option, and its Black-Scholes price.
PUT = {"type": "put", "spot": 100, "strike": 100, "years": 0.3, "rate": 0.05, "vol": 0.25}
PUT_PRICE = 4.705864
# The standard accuracy at a spot and strike near 100.
TOLERANCE = 3e-3


@np.vectorize
def black_scholes(type, spot, strike, years, rate, vol, dividend_yield=0.0):
    sign = 1 if type == "call" else -1
    forward = spot * math.exp((rate - dividend_yield) * years)
    deviation = vol * math.sqrt(years)
    d1 = math.log(forward / strike) / deviation + deviation / 2
    n1, n2 = (math.erfc(-sign * d / math.sqrt(2)) / 2 for d in (d1, d1 - deviation))
    return sign * math.exp(-rate * years) * (forward * n1 - strike * n2)


def wait_until(holds):
    deadline = time.monotonic() + PATIENCE
    while not holds():
        assert time.monotonic() < deadline
        time.sleep(0.005)


class Daemon:
    """A theod that can be stopped and started again at the same address."""

    def __init__(self, address, *flags):
        self.address, self._flags = address, flags
        self.start()

    def start(self):
        command = [os.environ["THEOD"], "--listen", self.address, "--http", "off", *self._flags]
        command += ["--backend", "cpu", "--log-level", "warn"]
        self.process = subprocess.Popen(command, stdout=subprocess.PIPE, text=True)
        self.address = re.search(r"listen=(\S+)", self.process.stdout.readline())[1]

    def pause(self):
        self.process.send_signal(signal.SIGSTOP)
        os.waitpid(self.process.pid, os.WUNTRACED)

    def kill(self):
        self.process.kill()
        self.process.wait()
        self.process.stdout.close()

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.kill()
