import asyncio
import json
import pickle
import signal
import subprocess
import sys

import grpc
import numpy as np
import pytest

import theo
from support import PATIENCE, ROOT, Daemon
from theo import plot
from theo._jobs.gas import GasJob
from theo._jobs.gas_case import read_case
from theo.v1 import gas_pb2 as pb

SOD = ROOT / "docs/examples/sod.json"
REST = {
    "grid": {"cells": [4, 3, 2], "size": [4, 6, 1]},
    "background": {"density": 1, "pressure": 1},
    "end_time": 0,
}
ENDLESS = REST | {"end_time": 1e15}
BLAST = {
    "grid": {"cells": [12, 10, 8], "size": [1.2, 1, 0.8]},
    "edges": {"x_low": "periodic", "x_high": {"type": "periodic"}},
    "background": {"density": 1, "pressure": 1},
    "regions": [
        {
            "sphere": {"center": np.array([0.3, 0.4, 0.5]), "radius": 0.2},
            "state": {"density": 1, "pressure": 10},
        }
    ],
    "end_time": 0.1,
    "snapshot_interval": 0.05,
    "precision": "double",
}


def test_sods_tube(client):
    seen = []
    run = client.simulate(SOD, on_progress=seen.append)
    end = run.last()
    assert (run.result.status, run.result.backend, run.result.cell) == ("finished", "cpu", None)
    assert (end.step, end.time) == (run.result.step, seen[0].end_time)
    assert 0 < seen[0].time_step <= seen[0].time
    # Toro's star state, between the contact and the shock.
    behind_shock = np.searchsorted(end.centers("x"), 0.5 + 1.35 * end.time)
    found = [end[name][0, 0, behind_shock] for name in ("density", "velocity_x", "pressure")]
    assert found == pytest.approx([0.26557, 0.92745, 0.30313], rel=0.01)
    (curve,) = plot.gas_slice(end, "pressure").axes[0].lines
    assert np.array_equal(curve.get_ydata(), end["pressure"].ravel())


def test_arrays_are_indexed_z_y_x(client):
    corner = {"box": {"low": [3, 2, 0], "high": [4, 4, 0.5]}, "cell_type": "solid"}
    start = client.simulate(
        REST | {"regions": [corner]}, snapshot_fields=["cell_type", "velocity"]
    ).last()
    assert list(start.fields) == ["cell_type", "velocity_x", "velocity_y", "velocity_z"]
    assert np.argwhere(start["cell_type"] == 4).tolist() == [[0, 1, 3]]
    assert start.centers("y").tolist() == [1, 3, 5]
    with pytest.raises(KeyError, match="not among the fields asked for"):
        start["density"]


@pytest.mark.parametrize(("precision", "dtype"), [("float", np.float32), ("double", np.float64)])
def test_whole_fields_in_many_chunks(client, tmp_path, precision, dtype):
    shape = (3, 300, 500)
    random = np.random.default_rng(1)
    density = np.asfortranarray(random.uniform(1, 2, shape).astype(np.float32))
    pressure = random.integers(1, 9, shape)
    np.save(tmp_path / "p.npy", pressure)
    grid = {"cells": shape[::-1], "size": [1, 1, 1]}
    case = REST | {"version": 1, "grid": grid, "precision": precision}
    (tmp_path / "case.json").write_text(json.dumps(case | {"fields": {"pressure": "p.npy"}}))
    run = client.simulate(
        tmp_path / "case.json", fields={"density": density}, snapshot_fields=["density", "pressure"]
    )
    (start,) = run
    assert start["density"].dtype == dtype
    assert np.array_equal(start["density"], density)
    assert np.allclose(start["pressure"], pressure, rtol=1e-6, atol=0)


def test_a_run_resumes_with_the_same_bits(client):
    start, middle, end = client.simulate(BLAST, checkpoints=True)
    assert (start.checkpoint, middle.checkpoint.time) == (None, 0.05)
    assert not np.array_equal(middle["density"], end["density"])
    (resumed,) = client.simulate(BLAST, resume=pickle.loads(pickle.dumps(middle.checkpoint)))
    assert resumed.step == end.step
    assert all(np.array_equal(resumed[name], end[name]) for name in end.fields)


def test_a_step_limit(client):
    run = client.simulate(ENDLESS | {"max_steps": 1e1})
    assert (run.last().step, run.result.status) == (10, "step_limit")


def test_an_unphysical_run_raises_after_its_last_good_state(client):
    reaction = {"rate": 10, "heat_release": -100}
    state = {"density": 1, "pressure": 1, "reactant": 1}
    chilled = {"box": {"low": [3, 2, 0], "high": [4, 4, 0.5]}, "state": state}
    run = client.simulate(ENDLESS | {"physics": {"reaction": reaction}, "regions": [chilled]})
    snapshots = []
    with pytest.raises(theo.GasError, match=r"cell \(3, 1, 0\)") as caught:
        snapshots.extend(run)
    assert (caught.value.result.status, caught.value.result.cell) == ("unphysical", (3, 1, 0))
    assert caught.value.snapshot is snapshots[-1]
    assert snapshots[-1]["pressure"].min() > 0
    with pytest.raises(theo.GasError):
        run.last()


def test_the_daemon_names_a_wrong_value(client):
    with pytest.raises(theo.Error, match=r"background\.density") as caught:
        client.simulate(REST | {"background": {"density": -1, "pressure": 1}}).last()
    assert caught.value.code == grpc.StatusCode.INVALID_ARGUMENT
    with pytest.raises(theo.Error, match="pressure"):
        client.simulate(REST, fields={"pressure": np.zeros((2, 3, 4))}).last()


def test_a_refusal_in_mid_upload_keeps_its_reason(client):
    case = REST | {"grid": {"cells": [128, 128, 64], "size": [1, 1, 1]}}
    garbage = theo.GasCheckpoint(1, 0, 1, b"\xff" * (28 << 20))
    with pytest.raises(theo.Error, match="cell") as caught:
        client.simulate(case, resume=garbage).last()
    assert caught.value.code == grpc.StatusCode.INVALID_ARGUMENT


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"version": 2}, "version: expected 1, found 2"),
        ({"end": 1}, "end: is not a field"),
        ({"end_time": "1"}, "end_time: expected a number"),
        ({"max_steps": 1.5}, "max_steps: expected a whole number"),
        ({"background": {"density": 1}}, r"background\.pressure: is missing"),
        ({"grid": {"cells": [4, 3], "size": [1, 1, 1]}}, r"grid\.cells: expected \[x, y, z\]"),
        ({"edges": {"y_low": "open"}}, r"edges\.y_low\.type must be one of .*'outflow'"),
        ({"regions": [{"cell_type": "wall"}]}, r"regions\[0\]: needs exactly one of"),
        ({"fields": {"density": np.ones((4, 3, 2))}}, r"shape \(z, y, x\), \(2, 3, 4\)"),
        ({"fields": {"heat": np.ones((2, 3, 4))}}, "a whole field must be one of"),
    ],
)
def test_a_malformed_case(client, change, message):
    with pytest.raises(ValueError, match=message):
        client.simulate(REST | change)


def test_the_two_kinds_of_fields_are_not_confused(client):
    with pytest.raises(TypeError, match="use snapshot_fields"):
        client.simulate(REST, fields=["density"])
    with pytest.raises(ValueError, match="at least one field"):
        client.simulate(REST, snapshot_fields=[])


def test_case_files(tmp_path):
    for example in (ROOT / "docs/examples").glob("*.json"):
        assert read_case(example)[0].end_time > 0
    file = tmp_path / "case.json"
    text = '/* a\nb */ {"version": 1, // c\n"description": "//", ' + json.dumps(REST)[1:]
    file.write_text(text, "utf-8-sig")
    assert read_case(file) == read_case(REST)
    file.write_text(text.replace('"description"', '"end_time"'))
    with pytest.raises(ValueError, match=r"case\.json: end_time: is given twice"):
        read_case(file)


def test_a_snapshot_with_a_hole_is_never_delivered():
    job = GasJob(
        REST, {"snapshot_fields": ["density"]}, theo.Info("", "", "", False, 1, 1 << 20, ())
    )
    half = pb.GasFieldChunk(field=pb.GAS_FIELD_DENSITY, floats=[1] * 12)
    for part in ({"snapshot": {}}, {"field": half}):
        assert job.accept(pb.SimulateResponse(**part).SerializeToString()) is None
    for part in ({"field": half}, {"snapshot_end": {}}):
        with pytest.raises(theo.Error, match="DATA_LOSS"):
            job.accept(pb.SimulateResponse(**part).SerializeToString())
    with pytest.raises(theo.Error, match="no result"):
        job.finish()


def test_the_slice_plot():
    density = np.arange(24.0).reshape(2, 3, 4)
    fields = {"density": density, "cell_type": np.where(density == 23, 3.0, 1.0)}
    snapshot = theo.GasSnapshot(0, 0, fields, (4, 6, 1), None)
    (image,) = plot.gas_slice(snapshot).axes[0].images
    assert image.get_array().tolist() == [[12, 13, 14, 15], [16, 17, 18, 19], [20, 21, 22, None]]
    assert (image.origin, list(image.get_extent())) == ("lower", [0, 4, 0, 6])
    (image,) = plot.gas_slice(snapshot, normal="x", at=1.5).axes[0].images
    assert image.get_array().tolist() == density[:, :, 1].tolist()
    with pytest.raises(ValueError, match="at must be from 0 to 1"):
        plot.gas_slice(snapshot, at=2)


def assert_free(address):
    """Jobs run one at a time, so this one ends only if the endless one has."""
    with theo.Client(address) as client:
        assert client.solve([[2]], [4], timeout=PATIENCE).x == [2]


def test_leaving_the_loop_cancels(client):
    run = client.simulate(ENDLESS)
    for _ in run:
        break
    assert_free(client.address)
    with pytest.raises(RuntimeError, match="has not come to its end"):
        run.last()


def test_a_callback_that_raises_cancels(client):
    with pytest.raises(ZeroDivisionError):
        client.simulate(ENDLESS, on_progress=lambda _: 1 / 0).last()
    assert_free(client.address)


def test_a_timeout_cancels(client):
    with pytest.raises(theo.Error, match="DEADLINE_EXCEEDED"):
        client.simulate(ENDLESS, timeout=0.1).last()
    assert_free(client.address)


def test_ctrl_c_cancels(daemon):
    script = f"""
import theo
with theo.Client({daemon.address!r}) as client:
    try:
        client.simulate({ENDLESS}, on_progress=lambda _: print("running", flush=True)).last()
    except KeyboardInterrupt:
        print(client.solve([[2]], [4], timeout={PATIENCE}).x)
"""
    with subprocess.Popen([sys.executable, "-c", script], stdout=subprocess.PIPE) as process:
        assert process.stdout.readline() == b"running\n"
        process.send_signal(signal.SIGINT)
        assert process.communicate()[0].endswith(b"[2.]\n")


def test_a_cancelled_task_lets_the_next_job_run(daemon, runner):
    async def scenario():
        async with theo.AsyncClient(daemon.address) as client:
            running, ahead = asyncio.Event(), []
            run = client.simulate(ENDLESS, on_progress=lambda _: running.set())
            first = asyncio.create_task(run.last())
            await running.wait()
            solution = await client.solve(
                [[2]], [4], on_queued=lambda count: (ahead.append(count), first.cancel())
            )
            return solution.x, ahead[0], first.cancelled()

    assert runner.run(asyncio.wait_for(scenario(), PATIENCE)) == ([2], 1, True)


def test_closing_the_client_cancels(client):
    run = client.simulate(ENDLESS)
    with pytest.raises(theo.Error, match="CANCELLED"):
        [client.close() for _ in run]
    assert_free(client.address)
    with pytest.raises(RuntimeError, match="not connected"):
        client.solve([[2]], [4])


def test_a_lost_daemon(connect):
    with Daemon("127.0.0.1:0") as daemon:
        run = connect(daemon.address).simulate(ENDLESS, on_progress=lambda _: daemon.kill())
        with pytest.raises(theo.Error, match="is unavailable"):
            run.last()
