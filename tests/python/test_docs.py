"""Runs the manual's Python. A block that starts with `>>>` must also print what it shows."""

import doctest
import re
from pathlib import Path

import jitfold
import pytest

ROOT = Path(__file__).parents[2]
BLOCKS = [
    pytest.param(page, need, code, id=f"{page.name}-{number}")
    for page in (ROOT / "README.md", *sorted(ROOT.glob("docs/*.md")))
    for number, (need, code) in enumerate(
        re.findall(r"```python ?(\w*)\n(.*?)```", page.read_text(), re.S)
    )
]


@pytest.mark.parametrize("page, need, code", BLOCKS)
def test_example(page, need, code, tmp_path, monkeypatch):
    if need:
        pytest.importorskip(need)
    monkeypatch.chdir(tmp_path)
    if code.startswith(">>>"):
        test = doctest.DocTestParser().get_doctest(code, {}, page.name, str(page), 0)
        assert doctest.DocTestRunner().run(test).failed == 0
    else:
        exec(code, {})


def test_every_public_name_has_a_docstring():
    assert all(getattr(jitfold, name).__doc__ for name in jitfold.__all__)
