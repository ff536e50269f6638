"""The paper's plots of a training run."""

from collections.abc import Mapping
from itertools import cycle

import plotly.graph_objects as go

from webcore.learning.data.splits import SPLIT_NAMES
from webcore.learning.history import SplitPredictions, TrainingHistory
from webcore.reports.data_figures import COLORS, create_subplots, format_axis_label, set_axis_titles
from webcore.reports.page import escape_plot_text

BASELINE_LABEL = "Thread length alone"


def plot_training_history(history: TrainingHistory, name: str, unit: str) -> go.Figure:
    """Plot loss, accuracy and R2 over epochs, and the best epoch's predictions against the labels."""
    figure = create_subplots(1, 4)
    epoch_numbers = list(range(1, len(history.epochs) + 1))
    for split, color in zip(SPLIT_NAMES, COLORS, strict=False):
        style = {"name": split.capitalize(), "legendgroup": split, "line": {"color": color, "width": 1.2}}
        curves = (
            [epoch.loss[split] for epoch in history.epochs],
            [epoch.scores[split].accuracy for epoch in history.epochs],
            [epoch.scores[split].r2 for epoch in history.epochs],
        )
        for column, curve in enumerate(curves, start=1):
            figure.add_trace(
                go.Scatter(x=epoch_numbers, y=curve, mode="lines", showlegend=False, **style), 1, column
            )
    for column, label in enumerate(("loss", "accuracy", "R2"), start=1):
        set_axis_titles(figure, 1, column, "epoch", label)
        figure.add_vline(history.kept_epoch, line={"dash": "dot", "width": 1}, opacity=0.6, row=1, col=column)
    figure.update_yaxes(type="log", minorloglabels="complete", row=1, col=1)
    figure.update_yaxes(range=[_compute_accuracy_axis_min(history), 1], tickformat=".0%", row=1, col=2)
    worst_r2 = min(scores.r2 or 0 for scores in history.epochs[history.kept_epoch - 1].scores.values())
    figure.update_yaxes(range=[min(-0.5, 2 * worst_r2), 1.02], row=1, col=3)
    _add_predictions(figure, 4, history.answers, format_axis_label(name, unit))
    return figure


def plot_predictions(predictions: SplitPredictions, name: str, unit: str) -> go.Figure:
    figure = create_subplots(1, 1)
    _add_predictions(figure, 1, {"test": predictions}, format_axis_label(name, unit))
    return figure


def plot_study(histories: Mapping[str, TrainingHistory]) -> go.Figure:
    """Training loss and test accuracy of several runs."""
    figure = create_subplots(1, 2)
    for (name, history), color in zip(histories.items(), cycle(COLORS)):
        epoch_numbers = list(range(1, len(history.epochs) + 1))
        style = {
            "name": escape_plot_text(name),
            "legendgroup": name,
            "mode": "lines",
            "line": {"color": color, "width": 1.2},
        }
        figure.add_trace(
            go.Scatter(x=epoch_numbers, y=[epoch.loss["train"] for epoch in history.epochs], **style), 1, 1
        )
        accuracy = [epoch.scores["test"].accuracy for epoch in history.epochs]
        figure.add_trace(go.Scatter(x=epoch_numbers, y=accuracy, showlegend=False, **style), 1, 2)
    set_axis_titles(figure, 1, 1, "epoch", "training loss")
    set_axis_titles(figure, 1, 2, "epoch", "test accuracy")
    figure.update_yaxes(type="log", dtick=1, exponentformat="power", row=1, col=1)
    return figure.update_yaxes(
        range=[min(map(_compute_accuracy_axis_min, histories.values())), 1], tickformat=".0%", row=1, col=2
    )


def _compute_accuracy_axis_min(history: TrainingHistory) -> float:
    """Excludes the first epochs, whose large errors would compress the rest of the curve."""
    best_scores = history.epochs[history.kept_epoch - 1].scores.values()
    return min(1 - 4 * (1 - min(scores.accuracy or 0 for scores in best_scores)), 0.9)


def _add_predictions(
    figure: go.Figure, column: int, splits: Mapping[str, SplitPredictions], label: str
) -> None:
    test = splits["test"]
    marker = {"symbol": "x-thin", "size": 5, "line": {"width": 1, "color": "grey"}}
    figure.add_trace(
        go.Scatter(x=test.true, y=test.baseline, mode="markers", marker=marker, name=BASELINE_LABEL),
        1,
        column,
    )
    for split, predictions in splits.items():
        points = go.Scatter(
            x=predictions.true,
            y=predictions.predicted,
            text=[escape_plot_text(name) for name in predictions.names],
            mode="markers",
            marker={
                "size": 5,
                "color": COLORS[SPLIT_NAMES.index(split)],
                "opacity": 1 if split == "test" else 0.45,
            },
            name=split.capitalize(),
            legendgroup=split,
        )
        figure.add_trace(points, 1, column)
    true_values = [value for predictions in splits.values() for value in predictions.true]
    limits = [min(true_values), max(true_values)]
    diagonal = go.Scatter(
        x=limits, y=limits, mode="lines", line={"color": "black", "width": 1}, showlegend=False
    )
    figure.add_trace(diagonal, 1, column)
    set_axis_titles(figure, 1, column, f"true {label}", f"predicted {label}")
