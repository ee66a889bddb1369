"""The code in the manual runs."""

import os
import re
import subprocess
import sys
from pathlib import Path

import pytest
from wages import WAGES, W, X, Y


def test_the_page_on_python(tmp_path: Path, monkeypatch: pytest.MonkeyPatch) -> None:
    page = Path(os.environ["LINREG_DOCS"], "python.md").read_text()
    monkeypatch.chdir(tmp_path)
    names = {"frame": WAGES, "x": X, "y": Y, "w": W}
    exec("\n".join(re.findall(r"```python\n(.*?)```", page, re.DOTALL)), names)
    assert (tmp_path / "wages.linreg").exists()


@pytest.mark.skipif("LINREG_DATA_DIR" not in os.environ, reason="it needs the public data")
def test_the_tutorial(tmp_path: Path) -> None:
    """Each program prints the block of text after it. fit_csv's tests check the first."""
    page = Path(os.environ["LINREG_DOCS"], "tutorial.md").read_text()
    table = Path(os.environ["LINREG_DATA_DIR"], "tables/penguins.csv").read_text()
    (tmp_path / "penguins.csv").write_text(table)

    def run(*command: str) -> str:
        return subprocess.check_output(command, input=table, text=True, cwd=tmp_path)

    python = "".join(re.findall(r"```python\n(.*?)```", page, re.DOTALL))
    outputs = re.findall(r"```text\n(.*?)```", page, re.DOTALL)
    for name, code in zip(
        ["fit", "serve"], re.findall(r"```C\n(.*?)```", page, re.DOTALL), strict=True
    ):
        (tmp_path / f"{name}.c").write_text(code)
        run(
            "cc",
            "-Wall",
            "-Wextra",
            "-Werror",
            f"{name}.c",
            "-o",
            name,
            *os.environ["LINREG_FLAGS"].split(),
        )
    assert run(sys.executable, "-c", python) == outputs[1] + "\n" + outputs[2]
    assert run("./serve") == outputs[4]
    assert run("./fit") == outputs[3]
    assert run("./serve") == outputs[4]
