import json
import os
import subprocess
import sys
import zipfile

from tests.logs import ROOT, SAMPLES


def test_the_wheel_works_outside_the_checkout(tmp_path):
    build = [sys.executable, "-m", "hatchling", "build", "-t", "wheel", "-d", tmp_path]
    subprocess.run(build, cwd=ROOT, check=True, capture_output=True)
    (wheel,) = tmp_path.glob("*.whl")
    with zipfile.ZipFile(wheel) as archive:
        archive.extractall(tmp_path / "site")

    def python(*arguments):
        environment = {**os.environ, "PYTHONPATH": str(tmp_path / "site")}
        command = [sys.executable, *arguments]
        return subprocess.run(
            command, cwd=tmp_path, env=environment, capture_output=True, encoding="utf-8"
        ).stdout

    found = python("-c", "from rlhealth.engine.loading import BUILTIN; print(BUILTIN)")
    assert found.startswith(str(tmp_path))
    paste = SAMPLES / "tracebacks" / "budget-overshoot.txt"
    explained = json.loads(python("-m", "rlhealth", "explain", paste, "--format", "json"))
    assert explained["runs"][0]["findings"][0]["rule"] == "budget-overshoot"
    assert "zero-reward" in python("-m", "rlhealth", "scan", SAMPLES, "--format", "html")
