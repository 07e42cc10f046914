"""Times a million options through the Python client, beside the C++ client on the same daemon.

    THEOD=build/bin/theod python tests/python/bench_million.py

The closed form takes the daemon almost no time, so that row shows the clients' own cost.
"""

import argparse
import json
import math
import os
import statistics
import subprocess
import time
from pathlib import Path

import numpy as np
import pandas as pd

import theo


def make_options(count):
    """The same as in tests/bench/transport/bulk_client.cc."""
    i = np.arange(count)
    return {
        "type": np.where(i % 2 == 0, "put", "call"),
        "strike": 70 + 0.06 * (i % 1001),
        "years": 0.05 + 0.02 * (i % 97),
        "vol": 0.15 + 0.005 * (i % 89),
    }


def time_cpp(address, count, method):
    """The seconds and the sum of the prices of a second call, on a connection that is warm."""
    program = Path(os.environ["THEOD"]).with_name("theo-bulk-client")
    lines = subprocess.check_output([program, address, str(count), method, "2"]).splitlines()
    return tuple(map(float, lines[-1].split()))


def time_python(client, expected_sum, *frame, **inputs):
    start = time.perf_counter()
    result = client.price(*frame, spot=100, rate=0.04, **inputs)
    seconds = time.perf_counter() - start
    if not math.isclose(np.asarray(result.price).sum(), expected_sum, rel_tol=1e-6):
        raise SystemExit("the clients got different prices")
    return seconds


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--options", type=int, default=1_000_000)
    parser.add_argument("--repeats", type=int, default=3)
    parser.add_argument("--backend", default="auto")
    flags = parser.parse_args()
    options = make_options(flags.options)
    frame = pd.DataFrame(options)
    daemon = theo.PrivateDaemon(["--backend", flags.backend])
    with daemon, theo.Client(daemon.address) as client:
        for method in ("closed_form", "grid"):
            # In turns, so that a change in the machine's load falls on all alike.
            turns = []
            for _ in range(flags.repeats):
                cpp, total = time_cpp(daemon.address, flags.options, method)
                arrays = time_python(client, total, method=method, **options)
                turns.append((cpp, arrays, time_python(client, total, frame, method=method)))
            cpp, arrays, frames = map(statistics.median, zip(*turns, strict=True))
            row = {
                "cpp_seconds": cpp,
                "numpy_seconds": arrays,
                "pandas_seconds": frames,
                "numpy_over_cpp": arrays / cpp,
                "pandas_over_cpp": frames / cpp,
            }
            print(json.dumps({"method": method, **{k: round(v, 3) for k, v in row.items()}}))


if __name__ == "__main__":
    main()
