import re
from pathlib import Path

import matplotlib

PAGE = Path(__file__).parents[3] / "docs/python.md"


def test_the_tutorial_runs_and_does_what_it_says(tmp_path, monkeypatch):
    matplotlib.use("agg")
    monkeypatch.chdir(tmp_path)
    names = {}
    for block in re.findall(r"```python\n(.*?)```", PAGE.read_text(), re.DOTALL):
        exec(block, names)
    assert names["model"].score(names["test"], names["test_left"]) > 0.7
    assert len(names["study"].trials) == 8
    assert names["explanation"].values.shape == (len(names["test"]), 5)
    assert (names["loaded"].predict(names["test"]) == names["best"].predict(names["test"])).all()
    assert "<svg" in (tmp_path / "report.html").read_text()
