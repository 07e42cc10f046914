"""Runs three examples of `theo gas` and draws their last states. Needs matplotlib and vtk."""

import argparse
import subprocess
import tempfile
from pathlib import Path

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from vtkmodules.util.numpy_support import vtk_to_numpy
from vtkmodules.vtkCommonDataModel import vtkImageData
from vtkmodules.vtkIOXML import vtkXMLImageDataReader

DOCS = Path(__file__).resolve().parents[1]
PANELS = {"bubble": "density", "supersonic": "pressure", "blast": "temperature"}


def last_state(theo: str, example: str, max_steps: int) -> vtkImageData:
    with tempfile.TemporaryDirectory() as folder:
        command = [theo, "gas", str(DOCS / f"examples/{example}.json"), "--out", folder]
        subprocess.run([*command, "--no-checkpoint", "--max-steps", str(max_steps)], check=True)
        reader = vtkXMLImageDataReader()
        reader.SetFileName(str(max(Path(folder).glob("*.vti"))))
        reader.Update()
        return reader.GetOutput()


def draw_middle_layer(axes: Axes, image: vtkImageData, field: str) -> None:
    shape = [points - 1 for points in reversed(image.GetDimensions())]
    values, types = (
        vtk_to_numpy(image.GetCellData().GetArray(name)).reshape(shape)[shape[0] // 2]
        for name in (field, "cell_type")
    )
    gas = np.ma.masked_where(types > 2, values)
    picture = axes.imshow(gas, origin="lower", extent=image.GetBounds()[:4], cmap="magma")
    axes.figure.colorbar(picture, cax=axes.inset_axes((1.03, 0, 0.03, 1)), label=field)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--theo", default="theo", help="the program to run")
    parser.add_argument("--max-steps", type=int, default=0, help="stop each run early")
    parser.add_argument("--out", default=DOCS / "images/gas.png")
    arguments = parser.parse_args()

    figure = Figure(figsize=(10, 7))
    panels = figure.subplot_mosaic(
        [["bubble", "bubble"], ["supersonic", "blast"]],
        width_ratios=[3, 2],
        gridspec_kw={"wspace": 0.35},
    )
    for example, field in PANELS.items():
        image = last_state(arguments.theo, example, arguments.max_steps)
        draw_middle_layer(panels[example], image, field)
        time = image.GetFieldData().GetArray("TimeValue").GetValue(0)
        panels[example].set_title(f"{example}.json at time {time:g}")
    figure.savefig(arguments.out, dpi=100, bbox_inches="tight")


if __name__ == "__main__":
    main()
