from pathlib import Path

import pytest

from webcore.mechanics.backends.cpu import failure
from webcore.mechanics.backends.jit import compute_source_digest
from webcore.mechanics.warmup import compile_kernels
from webcore.progress import ignore_progress

SOURCES = {
    "package/user/kernel.py": "from package.user import helper\nimport package.other\nimport numpy\n",
    "package/user/helper.py": "from package.shared.element import SCALE\n",
    "package/shared/element.py": "SCALE = 1\n",
    "package/shared/unused.py": "",
    "package/other.py": "",
}


@pytest.mark.parametrize(
    ("edited", "is_tracked"), list(zip(SOURCES, [True, True, True, False, False], strict=True))
)
def test_source_digest_changes_only_with_imported_kernel_sources(tmp_path, edited, is_tracked):
    for name, source in SOURCES.items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(source)
    arguments = tmp_path / "package/user/kernel.py", tmp_path / "package/shared"
    original = compute_source_digest(*arguments)
    (tmp_path / edited).write_text(SOURCES[edited] + "SCALE = 2\n")
    assert (compute_source_digest(*arguments) != original) == is_tracked


def test_cache_index_is_named_after_the_source_digest():
    compile_kernels(ignore_progress)
    cache_directory = Path(failure.advance_failure_path.stats.cache_path)
    assert list(cache_directory.glob(f"*{compute_source_digest(Path(failure.__file__))}*.nbi"))
