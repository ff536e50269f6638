import re
import subprocess
import sys
from pathlib import Path

import pytest

import webcore

API_PAGE = (Path(__file__).parents[1] / "docs" / "api.md").read_text("utf-8")


def test_api_page_examples_run(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    namespace = {}
    for example in re.findall(r"```python\n(.*?)```", API_PAGE, re.DOTALL):
        exec(example, namespace)
    assert namespace["checked"].summary.verdict == "within_capacity"
    assert (tmp_path / "best.3dm").is_file()


@pytest.mark.parametrize("name", webcore.__all__)
def test_public_name_resolves_and_is_documented(name):
    assert getattr(webcore, name).__name__ == name
    assert re.search(rf"\b{name}\b", API_PAGE)


def test_import_loads_no_numerical_library():
    script = "import sys, webcore; print(*sorted({'numpy', 'numba', 'pydantic', 'torch'} & set(sys.modules)))"
    assert subprocess.check_output([sys.executable, "-c", script]).strip() == b""
