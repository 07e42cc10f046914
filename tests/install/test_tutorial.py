"""Follows docs/tutorial.md in a clone that has had the quick start.

Its `sh` blocks run in order in one shell. A `text` block is what the block before it prints, where
"..." stands for any text. Any other block is saved under the name that ends the line before it.
"""

import re
import shutil
from dataclasses import dataclass

import pytest
from support import ROOT, run

BLOCK = re.compile(r"([^\n]*)\n\n```(\w+)\n(.*?)```", re.DOTALL)
END_OF_STEP = "-- end of step --\n"


@dataclass
class Step:
    commands: str
    output: str = ""


def read_steps():
    steps = []
    for lead_in, language, body in BLOCK.findall((ROOT / "docs/tutorial.md").read_text()):
        if language == "sh":
            steps.append(Step(body))
        elif language == "text":
            steps[-1].output = body
        else:
            name = re.search(r"`(\S+)`:$", lead_in)[1]
            steps.append(Step(f"cat >{name} <<'END_OF_FILE'\n{body}END_OF_FILE\n"))
    return steps


@pytest.fixture(scope="module")
def outcomes(quick_start):
    """Each step that can run here, with what it printed."""
    steps = [s for s in read_steps() if shutil.which("grpcurl") or "grpcurl" not in s.commands]
    # The trap stops the tutorial's daemon where a step fails.
    script = "set -eo pipefail\ntrap 'kill $(jobs -p) 2>/dev/null || true' EXIT\n"
    script += "".join(f"{step.commands}echo '{END_OF_STEP.strip()}'\n" for step in steps)
    printed = run("bash", "-c", script, cwd=quick_start.clone).stdout
    return list(zip(steps, printed.split(END_OF_STEP)[:-1], strict=True))


@pytest.mark.parametrize(
    "step", [s for s in read_steps() if s.output], ids=lambda step: step.commands.split()[0]
)
def test_a_step_prints_what_the_tutorial_shows(outcomes, step):
    if "grpcurl" in step.commands and not shutil.which("grpcurl"):
        pytest.skip("grpcurl is not installed")
    (printed,) = (printed for ran, printed in outcomes if ran == step)
    pattern = ".*".join(re.escape(part.strip()) for part in step.output.split("..."))
    assert re.search(pattern, printed, re.DOTALL), printed


@pytest.mark.usefixtures("outcomes")
def test_the_smile_is_drawn(quick_start):
    picture = quick_start.clone / "build/tutorial/smile.png"
    assert picture.read_bytes().startswith(b"\x89PNG")
