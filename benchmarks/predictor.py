"""Scores the default predictor on held-out webs, as Markdown tables.

python benchmarks/predictor.py DIRECTORY [families conditions unseen variants paper real scans designs]

Simulated labels are cached in DIRECTORY. Errors and coverage are over the webs that do not fall back to the
simulator. Noise is the mean relative change in the simulated result when free nodes move by 0.001 thread
lengths, divided by sqrt(2): the irreducible error of any predictor.
"""

import sys
import time
import timeit
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path

import numpy as np
import predictor_webs as webs
from scipy.stats import rankdata, spearmanr

from webcore.arrays import Floats
from webcore.errors import InputError
from webcore.generators.edits import move_random_nodes
from webcore.learning.data.dataset import read_dataset
from webcore.learning.data.splits import split_samples
from webcore.learning.default.build import SeedCounts, train_and_calibrate
from webcore.learning.default.canonical_model import build_canonical_model
from webcore.learning.default.cases import Case, CaseGenerator, Labeler, collect_cases
from webcore.learning.default.predictor import Estimate, load_pretrained_predictor
from webcore.learning.default.training import TrainingExample
from webcore.learning.default.training_distribution import EDITS, FAMILY_PROBABILITIES, OTHER_MATERIALS
from webcore.learning.inference import load_model
from webcore.learning.registry import PRETRAINED_NAMES
from webcore.learning.scores import Scores
from webcore.mechanics.strain_test import run_strain_test
from webcore.operations.dataset import create_dataset
from webcore.operations.design_results import read_front
from webcore.operations.optimization import optimize
from webcore.operations.reading import read_web
from webcore.parameters.dataset import Dataset
from webcore.parameters.optimization import Optimization
from webcore.parameters.reading import ReadOptions
from webcore.progress import ignore_progress
from webcore.runs import Run, open_run
from webcore.web import Web

ROOT = Path(__file__).parents[1]
SHARED = ROOT.parent / "shared"
NOISE_WEB_COUNT = 20
SEARCHES = ((150, 1000), (300, 300), (600, 100), (200, 300))
"""Thread count and evaluations."""
SCORE_COLUMNS = (
    "Webs",
    "Predicted",
    "Error, %",
    "Noise, %",
    "R2",
    "Coverage, %",
    "Median interval, +- %",
    "Worst error, %",
)


def print_header(*names: str) -> None:
    print()
    print_row(*names)
    print("|---" * len(names) + "|")


def print_row(*cells: object) -> None:
    print("| " + " | ".join(map(str, cells)) + " |", flush=True)


def format_values(values: Sequence[float] | Floats, format_spec: str = ".1f") -> str:
    return " / ".join(format(value, format_spec) for value in values)


def get_seeds(count: int) -> range:
    return range(webs.FIRST_SEED, webs.FIRST_SEED + count)


def stack_labels(cases: Sequence[Case]) -> Floats:
    return np.array([case.label.figures.mean(axis=0) for case in cases])


def stack_estimates(estimates: Sequence[Estimate]) -> Floats:
    return np.array([(estimate.strength, estimate.toughness) for estimate in estimates])


def format_error(predicted: Floats, true: Floats) -> str:
    return format_values(100 * np.abs(predicted / true - 1).mean(axis=0))


def format_r2(predicted: Floats, true: Floats) -> str:
    return format_values(
        [Scores.from_predictions(*columns).r2 or np.nan for columns in zip(predicted.T, true.T, strict=True)],
        ".3f",
    )


def predict_web(web: Web) -> Estimate:
    return load_pretrained_predictor().predict([web])[0]


def measure_cpu_seconds(task: Callable[[Web], object], web: Web) -> float:
    return float(np.median(timeit.repeat(lambda: task(web), timer=time.process_time, repeat=3, number=1)))


def measure_noise(run: Run, name: str, cases: Sequence[Case]) -> str:
    def generate_perturbed_case(index: int, label_web: Labeler) -> Iterator[Case]:
        web = move_random_nodes(cases[index].web, index, 1e-3)
        yield Case(index, name, (), web, label_web(web))

    generate_perturbed_case.__name__ = f"jittered-{name}"
    perturbed_cases = collect_cases(
        run, generate_perturbed_case, range(min(NOISE_WEB_COUNT, len(cases) // 2))
    )
    change = stack_labels(perturbed_cases) / stack_labels([cases[case.seed] for case in perturbed_cases]) - 1
    return format_values(100 * np.abs(change).mean(axis=0) / np.sqrt(2))


def score_cases(
    run: Run, title: str, generate_cases: CaseGenerator, count: int
) -> tuple[list[Case], list[Estimate]]:
    """Print a table row, and return the cases that the model predicted."""
    all_cases = collect_cases(run, generate_cases, get_seeds(count))
    estimates = load_pretrained_predictor().predict([case.web for case in all_cases], per_thread=True)
    cases = [
        case for case, estimate in zip(all_cases, estimates, strict=True) if not estimate.out_of_domain_reason
    ]
    estimates = [estimate for estimate in estimates if not estimate.out_of_domain_reason]
    accepted = f"{len(cases) / len(all_cases):.0%}".replace("%", " %")
    if len(cases) < 5:
        print_row(
            title,
            len(all_cases),
            accepted,
            "",
            measure_noise(run, generate_cases.__name__, all_cases),
            *[""] * 4,
        )
        return cases, estimates
    predicted, true = stack_estimates(estimates), stack_labels(cases)
    errors = np.log(predicted / true)
    errors = np.abs(np.column_stack([errors, errors[:, 1] - errors[:, 0]]))
    coverage = format_values(
        100 * (errors <= [estimate.half_widths for estimate in estimates]).mean(axis=0), ".0f"
    )
    noise = measure_noise(run, generate_cases.__name__, all_cases)
    max_error = format_values(100 * np.abs(predicted / true - 1).max(axis=0), ".0f")
    print_row(
        title,
        len(all_cases),
        accepted,
        format_error(predicted, true),
        noise,
        format_r2(predicted, true),
        coverage,
        format_values(
            100 * np.expm1(np.median([estimate.half_widths[:2] for estimate in estimates], axis=0))
        ),
        max_error,
    )
    return cases, estimates


def predict_with_paper_model(name: str, test_webs: Sequence[Web]) -> Floats:
    predictions = load_model(name).predict(test_webs)
    return np.array(
        [(prediction.values["strength"], prediction.values["toughness"]) for prediction in predictions]
    )


def predict_from_length(test_webs: Sequence[Web], true: Floats) -> Floats:
    """Log-log regression on thread length. It is fitted to the scored webs, so its score is optimistic."""
    length = np.log([web.length / web.box.measure for web in test_webs])
    slope, offset = np.polyfit(length, np.log(true), 1)
    return np.asarray(np.exp(np.outer(length, slope) + offset))


def score_families(run: Run) -> None:
    print_header("Silk family", *SCORE_COLUMNS)
    accepted = {}
    for name in (*FAMILY_PROBABILITIES, "scan"):
        thread_range = (300, 3000) if name in ("tangle", "tent") else (150, 1000)
        accepted[name] = score_cases(
            run, name, webs.build_case_generator(name, webs.build_family_generator(name), thread_range), 200
        )
    accepted = {name: results for name, results in accepted.items() if len(results[0]) >= 5}

    print_header("Error, %", "Default", "Thread length", *PRETRAINED_NAMES)
    for name, (cases, estimates) in accepted.items():
        test_webs, true = [case.web for case in cases[:100]], stack_labels(cases[:100])
        paper_model_errors = [
            "" if test_webs[0].box.is_flat else format_error(predict_with_paper_model(model, test_webs), true)
            for model in PRETRAINED_NAMES
        ]
        print_row(
            name,
            format_error(stack_estimates(estimates[:100]), true),
            format_error(predict_from_length(test_webs, true), true),
            *paper_model_errors,
        )

    print_header(
        "Family",
        "Error on one axis, %",
        "First breaks: AUC",
        "Right of the likeliest ten",
        "Their mean chance",
    )
    for name, (cases, estimates) in accepted.items():
        aucs, precisions, mean_probabilities = [], [], []
        for case, estimate in zip(cases, estimates, strict=True):
            assert estimate.first_to_break is not None
            first_failures, probability = case.label.find_first_failures(case.web), estimate.first_to_break
            aucs.append(
                (rankdata(probability)[first_failures].mean() - (first_failures.sum() + 1) / 2)
                / (~first_failures).sum()
            )
            top_indices = np.argsort(-probability)[:10]
            precisions.append(first_failures[top_indices].mean())
            mean_probabilities.append(probability[top_indices].mean())
        axis_metrics = (
            np.vstack([estimate.by_axis for estimate in estimates]),
            np.vstack([case.label.figures for case in cases]),
        )
        print_row(
            name,
            format_error(*axis_metrics),
            f"{np.mean(aucs):.3f}",
            f"{np.mean(precisions):.2f}",
            f"{np.mean(mean_probabilities):.2f}",
        )


def score_conditions(run: Run) -> None:
    print_header("Tangles and tents", *SCORE_COLUMNS)
    for title, generate_web, thread_range, count in (
        ("50 to 300 threads", webs.generate_tangle_or_tent, (50, 300), 200),
        ("3,000 to 20,000 threads", webs.generate_tangle_or_tent, (3000, 20_000), 16),
        ("marked anchors", webs.generate_with_marked_anchors, (300, 1200), 100),
        ("three diameters", webs.generate_with_stock_diameters, (300, 1200), 100),
        *(
            (material, webs.build_material_generator(material), (200, 800), 50)
            for material in dict.fromkeys(OTHER_MATERIALS)
        ),
    ):
        score_cases(run, title, webs.build_case_generator(title, generate_web, thread_range), count)


def score_unseen_generators(run: Run) -> None:
    print_header("Unseen generator", *SCORE_COLUMNS)
    for title, generate_web in (
        ("cubes of the reference tangles", webs.sample_reference_cube),
        ("nearest neighbours", webs.generate_nearest_neighbor_tangle),
        ("layered and relaxed", webs.generate_smoothed_tangle),
        ("foam", webs.generate_foam),
        ("string art", webs.generate_string_art),
        ("dome", webs.generate_dome),
        ("node addition", webs.generate_with_added_nodes),
    ):
        score_cases(run, title, webs.build_case_generator(title, generate_web, (300, 1600)), 100)


def score_variants(run: Run) -> None:
    print_header("Edit", "Predicted", "Error, %", "Median rank correlation", "Spread of the variants, %")
    for edit in (*EDITS, "add 10 %"):
        cases = collect_cases(run, webs.build_variant_generator(edit), get_seeds(8))
        estimates = load_pretrained_predictor().predict([case.web for case in cases])
        predicted, true, parents = (
            stack_estimates(estimates),
            stack_labels(cases),
            np.array([case.seed for case in cases]),
        )
        is_in_domain = np.array([not estimate.out_of_domain_reason for estimate in estimates])
        groups = [parents == parent for parent in np.unique(parents)]
        ranks = [
            [spearmanr(predicted[group, part], true[group, part])[0] for part in (0, 1)] for group in groups
        ]
        spread = np.median([np.log(true[group]).std(axis=0) for group in groups], axis=0)
        accepted = f"{100 * is_in_domain.mean():.0f} %"
        print_row(
            edit,
            accepted,
            format_error(predicted[is_in_domain], true[is_in_domain]),
            format_values(np.median(ranks, axis=0), ".2f"),
            format_values(100 * spread),
        )


def score_paper_dataset(run: Run) -> None:
    """The data set and split that the paper's three pretrained models learned from."""
    create_dataset(Dataset(count=1000, threads=(150, 1600)), run.directory / "paper", worker_count=1)
    samples = read_dataset(run.directory / "paper").samples
    split = split_samples(samples, "clean", 0)

    def generate_sample_case(index: int, label_web: Labeler) -> Iterator[Case]:
        yield Case(index, "", (), samples[index].web, label_web(samples[index].web))

    cases = {case.seed: case for case in collect_cases(run, generate_sample_case, range(len(samples)))}
    training, calibration = (
        [
            TrainingExample.from_model(build_canonical_model(case.web), case.label)
            for case in map(cases.get, part)
            if case
        ]
        for part in (split.train, split.validation)
    )
    retrained_predictor = train_and_calibrate(
        training,
        calibration,
        set(samples[0].web.materials),
        20,
        0,
        ignore_progress,
        SeedCounts(len(samples), 0, 0),
    )
    test = [cases[index] for index in split.test if len(samples[index].web.threads) >= 300]
    test_webs, true = [case.web for case in test], stack_labels(test)
    print_header(f"Trained on {len(training)} webs, scored on {len(test)}", "Error, %", "R2")
    for name, predicted in {
        "thread length": predict_from_length(test_webs, true),
        **{name: predict_with_paper_model(name, test_webs) for name in PRETRAINED_NAMES},
        "default's design": stack_estimates(retrained_predictor.predict(test_webs)),
        "default, pretrained": stack_estimates(load_pretrained_predictor().predict(test_webs)),
    }.items():
        print_row(name, format_error(predicted, true), format_r2(predicted, true))


def score_real_webs(run: Run) -> None:
    print_header("Web", "Threads", "Source", "Error, %", "Interval, +- %", "Why")
    paths = sorted((ROOT / "tests" / "reference").iterdir())
    paths += [SHARED / "reference" / "orb", *sorted(SHARED.glob("data/webs/*"))]
    paths += [path for kind in ("rhino", "cad", "compas") for path in sorted(SHARED.glob(f"data/{kind}/*"))]
    for path in filter(Path.exists, paths):
        readings = [ReadOptions(), *(ReadOptions(units="m", anchor_rule=rule) for rule in (None, "faces"))]
        for reading in readings:
            try:
                web = read_web(path, reading).web
                break
            except InputError:
                continue
        else:
            continue
        estimate = predict_web(web)
        if estimate.out_of_domain_reason:
            print_row(path.name, len(web.threads), "simulation", "", "", estimate.out_of_domain_reason)
            continue
        result = run_strain_test(web)
        errors = 100 * (stack_estimates([estimate])[0] / (result.strength, result.toughness) - 1)
        print_row(
            path.name,
            len(web.threads),
            "model",
            format_values(errors, "+.1f"),
            format_values(100 * np.expm1(estimate.half_widths[:2])),
            "",
        )


def score_scan_cubes(run: Run) -> None:
    """Cubes of a real scan's upper half in x. The lower half and the orb served for development."""
    print_header("Cubes of a real scan", *SCORE_COLUMNS)
    accepted = {}
    for rule in ("sample", "faces"):
        scan = read_web(SHARED / "data/webs/tangle06", ReadOptions(units="mm", anchor_rule=rule)).web
        generate_cases = webs.build_case_generator(f"scan {rule}", webs.build_cube_sampler(scan), (1, 1))
        accepted[rule] = score_cases(run, f"anchor rule {rule}", generate_cases, 100)[0]
    print_header("Anchor rule", "Median threads", "Times the simulator's speed: in total", "Median")
    for rule, cases in accepted.items():
        seconds = np.array(
            [
                [measure_cpu_seconds(task, case.web) for task in (run_strain_test, predict_web)]
                for case in cases
            ]
        )
        speedups = seconds[:, 0].sum() / seconds[:, 1].sum(), np.median(seconds[:, 0] / seconds[:, 1])
        print_row(rule, np.median([len(case.web.threads) for case in cases]), *np.round(speedups, 1))


def score_searched_designs(run: Run) -> None:
    """Every design that the default search reports, for webs and seeds that are not in the training."""

    def generate_searched_cases(seed: int, label_web: Labeler) -> Iterator[Case]:
        thread_count, evaluations = SEARCHES[seed % len(SEARCHES)]
        directory = run.directory / f"search-{seed}"
        result = read_front(directory) or optimize(
            webs.generate_tangle_or_tent(thread_count, seed),
            Optimization(evaluations=evaluations, retests=1),
            directory,
            worker_count=1,
        )
        for design in result.designs:
            web = read_web(directory / design.name).web
            yield Case(seed, "searched", (), web, label_web(web))

    print_header("Designs", *SCORE_COLUMNS)
    score_cases(run, "guided search", generate_searched_cases, len(SEARCHES))


if __name__ == "__main__":
    sections = {
        "families": score_families,
        "conditions": score_conditions,
        "unseen": score_unseen_generators,
        "variants": score_variants,
        "paper": score_paper_dataset,
        "real": score_real_webs,
        "scans": score_scan_cubes,
        "designs": score_searched_designs,
    }
    if len(sys.argv) < 2 or not set(sys.argv[2:]) <= set(sections):
        raise SystemExit(__doc__)
    print("Pairs are strength / toughness; a third value is ductility.")
    with open_run(Path(sys.argv[1]), "predictor-benchmark", {}) as benchmark_run:
        for section_name in sys.argv[2:] or sections:
            sections[section_name](benchmark_run)
