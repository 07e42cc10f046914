"""Builds with the pinned tools that are installed, so that nothing is downloaded."""

import os
import re
import shutil
import subprocess
import sys

import pytest

import theo
from support import PUT, PUT_PRICE, ROOT, TOLERANCE


@pytest.fixture(scope="module")
def repository(tmp_path_factory):
    """A git repository of the working tree's package and protos, less what git ignores."""
    folder = tmp_path_factory.mktemp("repository")
    for part in ("client/python", "proto"):
        shutil.copytree(ROOT / part, folder / part, ignore=shutil.ignore_patterns(".*_cache"))
    shutil.copy(ROOT / ".gitignore", folder)
    git = ["git", "-C", folder, "-c", "user.name=test", "-c", "user.email=test@example.invalid"]
    for command in (["init", "-q"], ["add", "."], ["commit", "-qm", "Package"]):
        subprocess.run([*git, *command], check=True)
    assert b"_pb2" not in subprocess.check_output([*git, "ls-files"])
    return folder


def install_and_price(source, target):
    pip = [sys.executable, "-m", "pip", "install", "-q", "--no-index", "--no-deps"]
    subprocess.run([*pip, "--no-build-isolation", "--target", target, source], check=True)
    script = (
        "import theo.v1.pricing_pb2 as pb, theo\n"
        f"with theo.Client() as client: print(pb.__file__, client.price(**{PUT}).price)"
    )
    environment = os.environ | {"PYTHONPATH": str(target)}
    output = subprocess.check_output([sys.executable, "-c", script], env=environment, text=True)
    file, price = output.split()
    assert file.startswith(str(target))
    assert float(price) == pytest.approx(PUT_PRICE, abs=TOLERANCE)
    assert (target / "theo/py.typed").exists()
    assert (target / "theo/v1/pricing_pb2.pyi").exists()
    assert "Requires-Dist: protobuf>=" in next(target.glob("*.dist-info/METADATA")).read_text()


def test_installs_from_a_git_url(repository, tmp_path):
    install_and_price(f"git+file://{repository}#subdirectory=client/python", tmp_path)


def test_installs_from_a_source_distribution(repository, tmp_path):
    build = [sys.executable, "-m", "hatchling", "build", "-t", "sdist", "-d", tmp_path]
    subprocess.run(build, cwd=repository / "client/python", check=True)
    install_and_price(next(tmp_path.glob("*.tar.gz")), tmp_path / "site")


def test_version_is_the_projects():
    assert f"project(theo VERSION {theo.__version__} " in (ROOT / "CMakeLists.txt").read_text()


def test_the_manuals_examples_run(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    manual = (ROOT / "docs/python.md").read_text()
    script = "\n".join(re.findall(r"```python\n(.*?)```", manual, re.DOTALL))
    exec(script, {"__name__": "__main__"})
    printed = capsys.readouterr().out
    promised = re.findall(r"print\(.*\)  # (.*)", script)
    assert promised
    assert [line for line in promised if line not in printed] == []
