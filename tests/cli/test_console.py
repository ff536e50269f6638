from numba import njit

from webcore.cli import console
from webcore.mechanics.warmup import report_compilation


def test_progress_logs_one_compile_notice_for_several_compilations(capsys, monkeypatch):
    monkeypatch.setattr(console, "PROGRESS_DELAY_SECONDS", 0)
    monkeypatch.setattr(console, "LOG_INTERVAL_SECONDS", 0)
    console._log_compile_notice.cache_clear()
    for part in ("simulator", "search"):
        with console.show_progress() as progress, report_compilation(part, progress):
            assert njit(lambda: 1)() == 1
            progress("Searching", 1, 2)
    notice, *other_lines = capsys.readouterr().err.splitlines()
    assert notice.startswith("Compiling")
    assert other_lines == ["Searching: 50%"] * 2
