"""The files of `theo gas`, as VTK's own readers see them."""

import json
import os
import subprocess
import sys
from pathlib import Path
from typing import Any
from xml.etree import ElementTree

import numpy as np
import pytest
from vtkmodules.util.numpy_support import vtk_to_numpy
from vtkmodules.vtkCommonDataModel import vtkImageData
from vtkmodules.vtkCommonExecutionModel import vtkStreamingDemandDrivenPipeline
from vtkmodules.vtkIOXML import vtkXMLImageDataReader

from support import ROOT

THEO = Path(os.environ["THEOD"]).with_name("theo")
SOD = ROOT / "docs/examples/sod.json"
STORED = ROOT / "tests/data/formats/v1"


def theo_gas(*arguments: str | Path) -> str:
    command = [THEO, "gas", *arguments]
    return subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True).stdout


def read_series(folder: Path) -> dict[float, vtkImageData]:
    """The reader of .pvd files is ParaView's and not in VTK, so the index is read as plain XML."""
    root = ElementTree.parse(folder / "series.pvd").getroot()
    assert (root.tag, root.get("type")) == ("VTKFile", "Collection")
    series = {}
    for entry in root.iterfind("Collection/DataSet"):
        reader = vtkXMLImageDataReader()
        reader.SetFileName(str(folder / entry.attrib["file"]))
        reader.Update()
        assert reader.GetErrorCode() == 0
        time = float(entry.attrib["timestep"])
        information = reader.GetOutputInformation(0)
        assert information.Get(vtkStreamingDemandDrivenPipeline.TIME_STEPS()) == (time,)
        series[time] = reader.GetOutput()
    return series


def fields_of(image: vtkImageData) -> dict[str, Any]:
    """Indexed [z, y, x], and then by component."""
    shape = [points - 1 for points in reversed(image.GetDimensions())]
    data = image.GetCellData()
    arrays = {
        data.GetArrayName(i): vtk_to_numpy(data.GetArray(i))
        for i in range(data.GetNumberOfArrays())
    }
    return {name: array.reshape(*shape, *array.shape[1:]) for name, array in arrays.items()}


def assert_shows_profile(image: vtkImageData, csv: str) -> None:
    profile = np.genfromtxt(csv.splitlines(), delimiter=",", names=True)
    row = {
        name: field[field.shape[0] // 2, field.shape[1] // 2]
        for name, field in fields_of(image).items()
    }
    gas = row["cell_type"] <= 2
    np.testing.assert_array_equal(np.isfinite(profile["density"]), gas)
    np.testing.assert_array_equal(row["density"][gas], profile["density"][gas])
    np.testing.assert_array_equal(row["velocity"][gas, 0], profile["velocity"][gas])
    np.testing.assert_array_equal(row["pressure"][gas], profile["pressure"][gas])


@pytest.mark.parametrize(("precision", "dtype"), [("float", np.float32), ("double", np.float64)])
def test_every_cell_of_every_field_is_in_its_place(
    tmp_path: Path, precision: str, dtype: type
) -> None:
    shape = (50, 60, 100)  # Several chunks a field.
    random = np.random.default_rng(1)
    given: dict[str, Any] = {
        name: random.uniform(1, 2, shape)
        for name in ("density", "pressure", "velocity_x", "velocity_y", "velocity_z")
    }
    given["gamma"] = random.uniform(1.2, 1.6, shape)
    given["reactant"] = random.uniform(0, 1, shape).astype(np.float32)
    given["cell_type"] = random.integers(1, 3, shape)
    for name, values in given.items():
        np.save(tmp_path / name, values)
    case = {
        "version": 1,
        "grid": {"cells": shape[::-1], "size": [1, 2, 3]},
        "background": {"density": 1, "pressure": 1},
        "fields": {name: f"{name}.npy" for name in given},
        "physics": {"gas_constant": 2},
        "end_time": 0,
        "precision": precision,
    }
    (tmp_path / "case.json").write_text(json.dumps(case))
    theo_gas(tmp_path / "case.json", "--out", tmp_path / "out")

    (image,) = read_series(tmp_path / "out").values()
    assert image.GetBounds() == pytest.approx((0, 1, 0, 2, 0, 3))
    assert image.GetCellData().GetScalars().GetName() == "density"
    assert image.GetCellData().GetVectors().GetName() == "velocity"
    given["velocity"] = np.stack([given.pop(f"velocity_{axis}") for axis in "xyz"], axis=-1)
    given["temperature"] = given["pressure"] / given["density"] / 2
    fields = fields_of(image)
    assert fields.keys() == given.keys()
    for name, values in fields.items():
        assert values.dtype == (np.uint8 if name == "cell_type" else dtype)
        np.testing.assert_allclose(values, given[name], rtol=50 * np.finfo(dtype).eps, err_msg=name)


def test_a_resumed_series_has_every_time_and_ends_with_the_profile(tmp_path: Path) -> None:
    case = tmp_path / "case.json"
    case.write_text(json.dumps(json.loads(SOD.read_text()) | {"snapshot_interval": 0.05}))
    theo_gas(case, "--out", tmp_path, "--end-time", "0.1")
    csv = theo_gas(case, "--out", tmp_path, "--resume", "--profile")
    series = read_series(tmp_path)
    assert list(series) == pytest.approx([0, 0.05, 0.1, 0.15, 0.2])
    assert_shows_profile(series[0.2], csv)


def test_only_the_chosen_fields_are_written(tmp_path: Path) -> None:
    theo_gas(SOD, "--out", tmp_path, "--fields", "pressure,velocity_y", "--profile")
    fields = fields_of(read_series(tmp_path)[0])
    assert fields.keys() == {"pressure", "velocity_y"}
    assert fields["pressure"][0, 0, [199, 200]] == pytest.approx([1, 0.1])


def test_the_stored_series_of_version_1_opens() -> None:
    *_, last = read_series(STORED / "run").values()
    assert_shows_profile(last, (STORED / "profile.csv").read_text())


def test_the_manuals_picture_can_be_drawn(tmp_path: Path) -> None:
    script = ROOT / "docs/images/draw_gas.py"
    flags = [f"--theo={THEO}", "--max-steps=2", f"--out={tmp_path}/gas.png"]
    subprocess.run([sys.executable, script, *flags], check=True)
    assert (tmp_path / "gas.png").read_bytes().startswith(b"\x89PNG")
