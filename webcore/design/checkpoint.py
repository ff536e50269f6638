"""The state that a search stores in its run directory, from which it resumes deterministically."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Self

import numpy as np

from webcore.design.evolution import Arrays, SearchState, stack_records
from webcore.runs import Run

CHECKPOINT_FILE = "checkpoint.npz"


@dataclass(eq=False)
class Checkpoint:
    state: SearchState = field(default_factory=SearchState)
    seconds: float = 0.0
    previous_evaluations: int = 0
    """The evaluation count before the last generation."""
    chunk_count: int = 0
    """The number of history files. They are not retained in memory."""
    _pending_records: list[Arrays] = field(default_factory=list)

    @classmethod
    def from_run(cls, run: Run, max_evaluations: float) -> Self:
        """Restart if the stored run exceeded `max_evaluations`, so that results are reproducible."""
        arrays = run.read_arrays(CHECKPOINT_FILE)
        if arrays is None or arrays["before_last"] >= max_evaluations:
            return cls()
        counts = int(arrays["before_last"]), int(arrays["chunks"])
        return cls(SearchState.from_arrays(arrays), float(arrays["seconds"]), *counts)

    def advance(self, state: SearchState, records: Sequence[Arrays]) -> None:
        self.previous_evaluations, self.state = self.state.evaluations, state
        self._pending_records += records

    def save(self, run: Run, seconds: float) -> None:
        if not self.state.generations:
            return
        if self._pending_records:
            # If the process dies before the checkpoint is written, a resume overwrites this chunk.
            run.write_arrays(f"history-{self.chunk_count}.npz", stack_records("tried", self._pending_records))
            self.chunk_count, self._pending_records = self.chunk_count + 1, []
        self.seconds = seconds
        counters = {"seconds": seconds, "before_last": self.previous_evaluations, "chunks": self.chunk_count}
        run.write_arrays(CHECKPOINT_FILE, self.state.to_arrays() | counters)


def read_history(run: Run) -> Arrays:
    """Return the records of all evaluated designs as columns. Only `PaperSearch` writes records."""
    arrays = run.read_arrays(CHECKPOINT_FILE) or {"chunks": 0}
    chunks = [run.read_arrays(f"history-{chunk}.npz") or {} for chunk in range(int(arrays["chunks"]))]
    return {
        name.removeprefix("tried."): np.concatenate([chunk[name] for chunk in chunks])
        for name in (chunks or [{}])[0]
    }
