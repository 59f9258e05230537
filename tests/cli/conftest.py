import io
import json
import sys
from dataclasses import dataclass

import pytest

from rlhealth.cli import main


@dataclass
class Result:
    code: int
    out: str
    err: str

    @property
    def runs(self):
        return json.loads(self.out)["runs"]

    @property
    def rules(self):
        return [finding["rule"] for run in self.runs for finding in run["findings"]]


@pytest.fixture
def rlhealth(tmp_path, monkeypatch, capsys):
    """Runs the command line in this process, from an empty working folder."""
    monkeypatch.chdir(tmp_path)

    def run(*arguments, stdin=""):
        monkeypatch.setattr(sys, "argv", ["rlhealth", *map(str, arguments)])
        monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(stdin.encode())))
        with pytest.raises(SystemExit) as stopped:
            main()
        return Result(stopped.value.code, *capsys.readouterr())

    return run
