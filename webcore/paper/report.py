"""The report that compares the paper's results with Webcore's."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import product

import numpy as np
import plotly.graph_objects as go

from webcore.learning.data.dataset import Sample
from webcore.learning.history import TrainingHistory
from webcore.learning.scores import Scores
from webcore.learning.training import FitResult
from webcore.mechanics.node_stress import compute_node_stress
from webcore.mechanics.strain_test import run_strain_test, state_at
from webcore.paper import published_values
from webcore.paper.plan import (
    NETWORKS,
    PROPERTIES,
    PROTOCOLS,
    STUDIES,
    WEB_SETS,
    Experiment,
    ReproductionPlan,
)
from webcore.parameters.training import NetworkName, Protocol
from webcore.reports.data_figures import plot_distributions, plot_graph_statistics, plot_stress_by_degree
from webcore.reports.graph_statistics import GraphStatistics
from webcore.reports.page import (
    Html,
    render_figure,
    render_heading,
    render_list,
    render_page,
    render_paragraph,
    render_table,
)
from webcore.reports.training_figures import plot_study, plot_training_history
from webcore.reports.training_report import format_decimal, format_percent
from webcore.reports.web_figure import build_point_trace, plot_web
from webcore.web import Web

TITLES: dict[NetworkName, str] = {"gcn": "GCN", "pna": "PNA", "perceiver": "GraphPerceiver"}
PROTOCOL_TITLES: dict[Protocol, str] = {"paper": "the paper's protocol", "clean": "the clean protocol"}
WEAK_POINT_COUNT = 10


@dataclass(frozen=True)
class ReproductionData:
    plan: ReproductionPlan
    samples: Mapping[Protocol, Sequence[Sample]]
    fits: Mapping[Experiment, FitResult]
    interpolation: Mapping[str, Scores]
    """By property: the slices' interpolated labels against their simulated ones."""
    design_figures: Mapping[str, go.Figure]


def render_reproduction_page(data: ReproductionData) -> str:
    sections = (
        _render_introduction,
        _render_comparison,
        _render_rankings,
        _render_studies,
        _render_data_statistics,
        _render_node_stress,
        _render_design,
        _render_training_curves,
    )
    return render_page(
        "The spider-web paper, reproduced", *(block for section in sections for block in section(data))
    )


def compute_loss_variation(history: TrainingHistory) -> float:
    """The mean change of the validation loss's logarithm from one epoch to the next."""
    losses = np.array([epoch.loss["validation"] for epoch in history.epochs])
    return float(np.abs(np.diff(np.log(losses.clip(min=1e-30)))).mean())


def _format_scores(scores: Scores) -> str:
    return f"{format_percent(scores.accuracy)}, {format_decimal(scores.r2)}"


def _render_published_finding(topic: str) -> Html:
    return render_paragraph(f"The paper, {published_values.FINDINGS[topic]}")


def _render_introduction(data: ReproductionData) -> Iterator[Html]:
    plan, preset = data.plan, data.plan.options.resolved_preset
    yield render_paragraph(
        f"After {published_values.CITATION}. The paper's data is not public. "
        "Our webs are generated and our labels "
        "are simulated by Webcore, so the results compare methods and not the same data."
    )
    sizes = {
        protocol: "{} to {} threads".format(
            *np.sort([len(sample.web.threads) for sample in samples])[[0, -1]]
        )
        for protocol, samples in data.samples.items()
    }
    errors = " and ".join(
        f"{format_percent(1 - (scores.accuracy or 0))} in {name}"
        for name, scores in data.interpolation.items()
    )
    weights = {
        name: data.fits[plan.build_experiment("clean", name, "mixed", "strength")].model.card.weights
        for name in NETWORKS
    }
    yield render_list(
        [
            f"The paper's protocol: {len(data.samples['paper'])} overlapping slices "
            f"({sizes['paper']}) of two pairs of cubes, "
            "with interpolated labels, split at random, and the epoch chosen on test data. "
            f"The interpolated labels differ from the slices' simulated ones by {errors}, on average.",
            f"The clean protocol: {len(data.samples['clean'])} independent webs ({sizes['clean']}), each "
            "simulated, with the epoch chosen on validation data.",
            "The single set is the tangles, and the mixed set adds the tents. Both are split 6:2:2.",
            f"The main runs have {preset.epochs} epochs; the paper's have 500. Weights: "
            + ", ".join(f"{TITLES[name]} {count:,}" for name, count in weights.items())
            + ". The paper's GraphPerceiver has hundreds of millions.",
            "Accuracy is 1 minus the mean relative error. Scores are for the test webs.",
        ]
    )


def _render_comparison(data: ReproductionData) -> Iterator[Html]:
    yield render_heading("The three models")
    yield render_paragraph("Accuracy, then R2. Pearson's r is in brackets.")
    rows = []
    for name, webs in product(PROPERTIES, WEB_SETS):
        for model in NETWORKS:
            cards = [
                data.fits[data.plan.build_experiment(protocol, model, webs, name)].model.card
                for protocol in PROTOCOLS
            ]
            model_cells = [
                f"{_format_scores(card.test)} ({format_decimal(card.test.correlation)})" for card in cards
            ]
            rows.append(
                [
                    name,
                    webs,
                    TITLES[model],
                    ", ".join(published_values.SCORES.get((model, webs, name), "-")),
                    *model_cells,
                ]
            )
        baseline_cells = [
            f"{_format_scores(card.baseline_test)} ({format_decimal(card.baseline_test.correlation)})"
            for card in cards
        ]
        rows.append([name, webs, "Thread length alone", "-", *baseline_cells])
    yield render_table(
        ("Property", "Set", "Model", "The paper", "Webcore, paper's protocol", "Webcore, clean protocol"),
        rows,
    )
    yield render_paragraph(
        "Under the paper's protocol each test slice has near copies among the training slices. "
        "The GCN's mean pooling is insensitive to density, "
        "which largely determines the strength of an independent web."
    )


def _render_rankings(data: ReproductionData) -> Iterator[Html]:
    def format_ranking(metric: str, name: str, protocol: Protocol) -> str:
        fits = {
            model: data.fits[data.plan.build_experiment(protocol, model, "mixed", name)] for model in NETWORKS
        }
        values = {
            model: (fit.model.card.test.r2 or 0.0) if metric == "R2" else compute_loss_variation(fit.history)
            for model, fit in fits.items()
        }
        order = sorted(values, key=values.__getitem__, reverse=metric == "R2")
        return ", ".join(f"{TITLES[model]} {values[model]:.2f}" for model in order)

    yield render_heading("Rankings (Table II)")
    yield render_paragraph(
        "Best first, on the mixed set. Our measure of stability is the mean change in the logarithm of the "
        "validation loss from one epoch to the next; the paper states none."
    )
    yield render_table(
        ("Measure", "Property", "The paper", "Webcore, paper's protocol", "Webcore, clean protocol"),
        (
            (
                *case,
                ", ".join(TITLES[model] for model in order),
                *(format_ranking(*case, protocol) for protocol in PROTOCOLS),
            )
            for case, order in published_values.RANKINGS.items()
        ),
    )


def _render_studies(data: ReproductionData) -> Iterator[Html]:
    plan = data.plan
    if not plan.options.studies:
        return
    yield render_heading("Studies")
    yield render_paragraph(
        f"Under {PROTOCOL_TITLES[plan.options.study_protocol]}, "
        f"for {plan.options.resolved_preset.study_epochs} epochs; PNA on the single set's strength. "
        "Each is one run, so a difference within the spread of the split seeds shows nothing. "
        "The paper's text gives none of the values that it tried for dropout, pooling, rate or scheduler."
    )
    for title in STUDIES:
        fits = {name: data.fits[experiment] for name, experiment in plan.build_study(title).items()}
        cards = {name: fit.model.card for name, fit in fits.items()}
        yield render_heading(title)
        yield _render_published_finding(title)
        yield render_table(
            ("Variant", "Weights", "Our accuracy, R2", "Thread length alone", "The paper"),
            (
                (
                    name,
                    f"{card.weights:,}",
                    _format_scores(card.test),
                    _format_scores(card.baseline_test),
                    published_values.STUDY_SCORES.get(name, "-"),
                )
                for name, card in cards.items()
            ),
        )
        yield render_figure(plot_study({name: fit.history for name, fit in fits.items()}), 300)
    yield render_heading("Edge lengths as features")
    yield _render_published_finding("Edge lengths")
    yield render_table(
        ("Model, mixed set", "Property", "Without: accuracy, R2", "With lengths"),
        (
            (
                TITLES[pair[0].training.model],
                pair[0].property,
                *(_format_scores(data.fits[experiment].model.card.test) for experiment in pair),
            )
            for pair in plan.build_edge_length_pairs()
        ),
    )


def _render_data_statistics(data: ReproductionData) -> Iterator[Html]:
    yield render_heading("The data")
    yield _render_published_finding("Distributions")
    families: dict[Protocol, dict[str, list[Sample]]] = {protocol: {} for protocol in PROTOCOLS}
    for protocol, samples in data.samples.items():
        for sample in samples:
            families[protocol].setdefault(sample.record.origin.group, []).append(sample)
        correlation = np.corrcoef([[sample.labels[name] for sample in samples] for name in PROPERTIES])[0, 1]
        yield render_paragraph(
            f"Webcore, under {PROTOCOL_TITLES[protocol]}: they correlate at {correlation:.2f}."
        )
        yield render_figure(plot_distributions(families[protocol]), 300)

    yield render_heading("Graph statistics")
    yield _render_published_finding("Graph statistics")
    yield render_table(
        ("Protocol", "Set", "Mean degree", "Clustering", "Density"),
        (
            (
                protocol,
                family,
                *np.mean(
                    [list(dict(GraphStatistics.from_web(sample.web)).values()) for sample in family_samples],
                    axis=0,
                ),
            )
            for protocol in PROTOCOLS
            for family, family_samples in families[protocol].items()
        ),
    )
    for protocol, samples in data.samples.items():
        yield render_paragraph(f"Webcore, under {PROTOCOL_TITLES[protocol]}:")
        yield render_figure(plot_graph_statistics([sample.web for sample in samples]), 520)


def _render_node_stress(data: ReproductionData) -> Iterator[Html]:
    web: Web = max((sample.web for sample in data.samples["clean"]), key=lambda web: len(web.threads))
    result = run_strain_test(web)
    stress = {
        axis.name: compute_node_stress(web, state_at(web, result, axis_index, axis.tear.travel_at_peak))
        for axis_index, axis in enumerate(result.axes)
    }
    mean = np.mean(list(stress.values()), axis=0)
    unit = "Pa"
    yield render_heading("Node stress against degree")
    yield _render_published_finding("Node stress")
    yield render_paragraph(
        f"Webcore: the largest independent web ({len(web.threads)} threads), "
        "simulated at each axis's peak load."
    )
    yield render_table(
        ("Degree", "Nodes", f"Mean stress ({unit})", f"Greatest mean over the axes ({unit})"),
        (
            (degree, int((mask := web.degree == degree).sum()), mean[mask].mean(), mean[mask].max())
            for degree in np.unique(web.degree)
        ),
    )
    yield render_figure(plot_stress_by_degree(web.degree, stress, unit), 320)
    weak_points = build_point_trace(
        web.nodes[np.argsort(mean)[-WEAK_POINT_COUNT:]], "Most stressed nodes", "orange", web.unit, size=7
    )
    yield render_figure(plot_web(web).add_trace(weak_points), 480)


def _render_design(data: ReproductionData) -> Iterator[Html]:
    if data.design_figures:
        yield render_heading("Design by node addition")
        yield _render_published_finding("Design")
        yield render_paragraph(
            "Webcore: the search's own report and its simulated designs are in the design directory."
        )
    for title, figure in data.design_figures.items():
        yield render_paragraph(title)
        yield render_figure(figure, 480)


def _render_training_curves(data: ReproductionData) -> Iterator[Html]:
    for protocol, model in product(PROTOCOLS, NETWORKS):
        yield render_heading(
            f"{TITLES[model]} under {PROTOCOL_TITLES[protocol]} (Fig. {4 + NETWORKS.index(model)})"
        )
        for name, webs in product(PROPERTIES, WEB_SETS):
            fit = data.fits[data.plan.build_experiment(protocol, model, webs, name)]
            published_scores = ", ".join(published_values.SCORES.get((model, webs, name), ["not given"]))
            yield render_paragraph(
                f"{name.capitalize()}, {webs} set. "
                f"Webcore: {_format_scores(fit.model.card.test)}. The paper: {published_scores}."
            )
            yield render_figure(plot_training_history(fit.history, name, fit.model.card.unit), 300)
