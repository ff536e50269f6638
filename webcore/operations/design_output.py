"""Writes a search's output directory: the current front while it runs, then the verified designs."""

import json
from collections.abc import Collection, Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

from webcore.design.comparison import is_point_load_sampled
from webcore.design.constraints import MAX_OPENING_RATIO, MIN_POINT_LOAD_RATIO, is_silk
from webcore.design.evaluation import compute_ratios
from webcore.design.finalists import Finalist
from webcore.design.search import Search
from webcore.design.stock import count_diameters
from webcore.design.verification import assign_roles
from webcore.io.fabrication.cut_list import build_cut_list
from webcore.io.rhino.writer import write_designs
from webcore.io.tables.web_writer import write_csv
from webcore.mechanics.results import StrainResult
from webcore.operations.design_report import build_history_table, render_design_report
from webcore.operations.design_results import FORMAT_VERSION, RESULT_FILE, RUNS_DIRECTORY, WEBS_FILE
from webcore.operations.design_tables import build_user_text
from webcore.operations.schemas.designs import ORIGINAL_NAME, Design, OptimizationResult, SearchStatus
from webcore.operations.simulation import build_conditions
from webcore.operations.surrogate import SurrogateSelection
from webcore.parameters.optimization import PAPER_METHODS, Optimization
from webcore.storage import Output, write_atomically
from webcore.web import Web, WebDocument

PARETO_FILE = "pareto.3dm"
REPORT_FILE = "report.html"
EVALUATED_FILE = "evaluated.csv"
METRICS_FILE = "design.json"
MAX_TIME_OVERRUN = 1.5
MIN_EVALUATION_COUNT = 50
"""A search that its time budget ends before this count gets a note."""
_DESIGN_FILES = ("nodes.csv", "edges.csv", "web.json", "cut_list.csv", "cut_list_totals.csv", METRICS_FILE)
_DESIGN_DIRECTORY_PATTERN = "design-[0-9][0-9]"


def check_design_output(
    directory: Path, options: Optimization, inputs: Collection[Path] = (), overwrite: bool = False
) -> Output:
    """Raise InputError before the search if its files could not be written to `directory`."""
    # Stale designs of a longer front would be mistaken for this search's, with or without a manifest.
    previous_designs = [
        path.name for path in sorted(directory.glob(_DESIGN_DIRECTORY_PATTERN)) if _is_design(path)
    ]
    superseded = [f"{design}/{name}" for design in previous_designs for name in _DESIGN_FILES]
    previous_result = _read_result(directory)
    if previous_result is not None and previous_result.method in PAPER_METHODS:
        superseded.append(EVALUATED_FILE)
    output = Output(
        directory,
        "designs",
        inputs=inputs,
        overwrite=overwrite,
        superseded=superseded,
        adopted=(RESULT_FILE, WEBS_FILE) if _is_unfinished(directory) else (),
    )
    designs = [ORIGINAL_NAME, *(f"design-{rank:02}" for rank in range(1, options.designs + 1))]
    names = [f"{design}/{name}" for design in designs for name in _DESIGN_FILES]
    names += [PARETO_FILE, REPORT_FILE, RESULT_FILE, WEBS_FILE]
    return output.check(names if options.method not in PAPER_METHODS else [*names, EVALUATED_FILE])


def _is_design(directory: Path) -> bool:
    with suppress(OSError, ValueError):
        return Design.model_validate_json((directory / METRICS_FILE).read_bytes()).name == directory.name
    return False


def _is_unfinished(directory: Path) -> bool:
    """Whether `result.json` and `webs.json` are absent or hold only an interrupted search's front."""
    if not (directory / RESULT_FILE).exists():
        return not (directory / WEBS_FILE).exists() or (directory / RUNS_DIRECTORY / WEBS_FILE).exists()
    result = _read_result(directory)
    return result is not None and result.status == "running"


def _read_result(directory: Path) -> OptimizationResult | None:
    with suppress(OSError, ValueError):
        return OptimizationResult.model_validate_json((directory / RESULT_FILE).read_bytes())
    return None


class DesignWriter:
    def __init__(self, output: Output, search: Search, ranking: SurrogateSelection, title: str) -> None:
        self.output, self.search, self.ranking, self.title = output, search, ranking, title
        self._progress_directories = [output.directory / RUNS_DIRECTORY]
        # A previous search's results stay intact until this one ends.
        if output.adopted and not output.has_manifest():
            self._progress_directories.append(output.directory)
        self._original = search.original_finalist
        self._previous_front_webs: dict[str, Web] = {}

    def write_current_front(self) -> None:
        front = {f"trial-{finalist.index}": finalist for finalist in self.search.get_current_front()}
        webs = {name: finalist.verified.web for name, finalist in front.items()}
        # A reader of the previous front may still request one of its webs.
        files = self._serialize_front(self._build_result(front, "running"), self._previous_front_webs | webs)
        for directory in self._progress_directories:
            for name in (WEBS_FILE, RESULT_FILE):
                write_atomically(directory / name, files[name])
        self._previous_front_webs = webs

    def write_result(self, finalists: Sequence[Finalist], status: SearchStatus) -> OptimizationResult:
        front = {f"design-{rank:02}": finalist for rank, finalist in enumerate(finalists, 1)}
        result, all_designs = self._build_result(front, status), {ORIGINAL_NAME: self._original, **front}
        designs = {design.name: design for design in (result.base, *result.designs)}
        webs = {name: finalist.verified.web for name, finalist in all_designs.items()}
        files = self._serialize_front(result, webs) | {
            f"{name}/{file_name}": content
            for name, web in webs.items()
            for file_name, content in _serialize_design(web, designs[name]).items()
        }
        layers = {
            name: (webs[name], build_user_text(designs[name], result)) for name in (*front, ORIGINAL_NAME)
        }
        files[PARETO_FILE] = write_designs(layers)
        files[REPORT_FILE] = render_design_report(self.title, result, all_designs, self.search.run).encode()
        if result.method in PAPER_METHODS and result.evaluations:
            files[EVALUATED_FILE] = build_history_table(result, self.search.run)
        self.output.write(files)
        for name in (RESULT_FILE, WEBS_FILE):
            (self.output.directory / RUNS_DIRECTORY / name).unlink(missing_ok=True)
        return result.with_directory(self.output.directory)

    def _serialize_front(self, result: OptimizationResult, webs: Mapping[str, Web]) -> dict[str, bytes]:
        all_designs = {ORIGINAL_NAME: self._original.verified.web, **webs}
        documents = ",".join(
            f"{json.dumps(name)}:{WebDocument.from_web(web).model_dump_json()}"
            for name, web in all_designs.items()
        )
        return {
            RESULT_FILE: result.model_dump_json(indent=1).encode(),
            WEBS_FILE: f'{{"version":{FORMAT_VERSION},"webs":{{{documents}}}}}'.encode(),
        }

    def _build_result(self, front: Mapping[str, Finalist], status: SearchStatus) -> OptimizationResult:
        search, options, web = self.search, self.search.options, self._original.verified.web
        roles = assign_roles(
            [finalist.verified.metrics for finalist in front.values()],
            search.base_metrics,
            options.resolved_objectives,
        )
        conditions, stress_unit = build_conditions(web), web.box.strength_unit
        stress_metrics = ("strength", "stiffness", "grip_strength", "shear_strength", "cut_strength")
        units = dict.fromkeys(stress_metrics, stress_unit) | {
            "point_load_capacity": "N",
            "toughness": web.box.toughness_unit,
            "ductility": "1",
            "safety_factor": "1",
            "sag": "m",
            "drop_safety_factor": "1",
            "drop_clearance": "m",
            "deceleration": "m/s2",
            "greatest_reaction": "N",
            "first_break_load": "N",
            "first_break_energy": "J",
            "breaking_load": "N",
            "mass": "kg",
            "length": "m",
        }
        original_result = search.original.result
        return OptimizationResult(
            status=status,
            method=options.method,
            objectives=options.resolved_objectives,
            test=options.simulation.test,
            material=conditions.material,
            diameter=conditions.diameter,
            anchor_rule=conditions.anchor_rule,
            seed=options.seed,
            units={name: units[name] for name in Design.model_fields if name in search.base_metrics},
            comparison_units={name: units[name] for name in search.base_comparison},
            is_point_load_sampled=is_point_load_sampled(web, options),
            base=self._build_design(ORIGINAL_NAME, self._original, "", status).model_copy(
                update={"unmet": search.violations}
            ),
            designs=tuple(
                self._build_design(name, finalist, role, status)
                for (name, finalist), role in zip(front.items(), roles, strict=True)
            ),
            evaluations=search.state.evaluations,
            ranked_by=self.ranking.name,
            seconds=search.seconds,
            device=original_result.device if isinstance(original_result, StrainResult) else "cpu",
            run=search.run.directory.name,
            notes=(*self.ranking.notes, *self._build_notes(list(front.values()), status)),
        )

    def _build_design(self, name: str, finalist: Finalist, role: str, status: SearchStatus) -> Design:
        search, verified = self.search, finalist.verified
        ratio = compute_ratios(verified.metrics, search.base_metrics)
        fields: dict[str, Any] = verified.metrics | finalist.changes
        return Design(
            name=name,
            role=role,
            ratio=ratio | {"box": verified.web.box.measure / self._original.verified.web.box.measure},
            retests=len(verified.runs) - 1,
            spread=verified.metric_std,
            as_drawn=verified.runs[0],
            comparison=finalist.comparison,
            comparison_ratio=compute_ratios(finalist.comparison, search.base_comparison)
            | {"volume": search.limits.extent.compute_ratio(verified.web)},
            diameter_count=count_diameters(verified.web.diameter),
            threads=len(verified.web.threads),
            path=None if status == "running" else name,
            **fields,
        )

    def _has_early_timeout(self) -> bool:
        state = self.search.state
        return state.evaluations < MIN_EVALUATION_COUNT and self.search.budget.allows_generation(state)

    def _build_notes(self, front: Sequence[Finalist], status: SearchStatus) -> list[str]:
        search, notes = self.search, []
        if search.violations:
            notes.append(
                f"The original does not meet {', '.join(search.violations)}."
                + " Every design does." * bool(front)
            )
        if status == "cancelled":
            guard_note = " or checked under a point load at every position" * bool(search.guard)
            verification_note = f"Its designs were simulated once, and not re-tested{guard_note}. " * bool(
                front
            )
            notes.append(f"The search was stopped early. {verification_note}Run it again to resume.")
        if status == "finished" and search.seconds > MAX_TIME_OVERRUN * search.max_seconds:
            notes.append(
                f"The search exceeded its time budget of {search.max_seconds:g} s, since even the shortest "
                "search of this web takes longer. Increase the time or reduce the re-tests."
            )
        elif status == "finished" and self._has_early_timeout():
            notes.append(
                f"The time budget of {search.max_seconds:g} s ended the search at evaluation "
                f"{search.state.evaluations}. Run it again with more time to continue."
            )
        if any(finalist.verified is search.original for finalist in front):
            guard_note = " while keeping min_point_load_ratio" * bool(search.guard)
            notes.append(f"No design improved on the original{guard_note}. It is on the front unchanged.")
        opening_ratio = max((finalist.changes.get("opening_ratio") or 1 for finalist in front), default=1)
        if round(opening_ratio, 2) > MAX_OPENING_RATIO:
            notes.append(f"An opening of a design is {opening_ratio:.2f} times its size in the original.")
        capacity_ratios = [
            compute_ratios(finalist.comparison, search.base_comparison).get("point_load_capacity", 1)
            for finalist in front
        ]
        if min(capacity_ratios, default=1) < MIN_POINT_LOAD_RATIO and not is_silk(search.original.web):
            notes.append(
                f"Under a point load at its worst position, a design holds only {min(capacity_ratios):.0%} "
                "of what the original holds."
            )
        if search.options.method in PAPER_METHODS:
            notes.append(f"{search.options.method} makes new webs: compare their mass and box too.")
        return notes


def _serialize_design(web: Web, design: Design) -> dict[str, bytes]:
    cut_list = build_cut_list(web)
    return write_csv(web) | {
        "cut_list.csv": cut_list.ropes,
        "cut_list_totals.csv": cut_list.totals,
        METRICS_FILE: design.model_dump_json(indent=1, exclude={"path"}, exclude_none=True).encode(),
    }
