"""The pages that `train` and `evaluate` write."""

from collections.abc import Mapping

import numpy as np

from webcore.learning.card import SplitMethod
from webcore.learning.history import SplitPredictions
from webcore.learning.scores import Scores
from webcore.learning.training import FitResult
from webcore.reports.page import (
    Html,
    render_figure,
    render_heading,
    render_page,
    render_paragraph,
    render_table,
)
from webcore.reports.training_figures import BASELINE_LABEL, plot_predictions, plot_training_history

SPLIT_DESCRIPTIONS: dict[SplitMethod, str] = {
    "parent": "split by parent web; the epoch was chosen on validation data",
    "blocks": "split into blocks of space that share no thread; the epoch was chosen on validation data",
    "random": "split at random; the epoch was chosen on test data as in the paper, which inflates the scores",
}


def format_percent(fraction: float | None) -> str:
    return "-" if fraction is None else f"{100 * fraction:.1f} %"


def format_decimal(value: float | None) -> str:
    return "-" if value is None else f"{value:.2f}"


def render_training_page(fits: Mapping[str, FitResult]) -> str:
    blocks = []
    for name, fit in fits.items():
        card = fit.model.card
        options, data = card.blueprint.training, card.data
        counts = ", ".join(f"{count} {split}" for split, count in data.webs.items())
        rows = {
            "Network, validation": card.validation,
            "Network, test": card.test,
            f"{BASELINE_LABEL}, test": card.baseline_test,
        }
        blocks += [
            render_heading(name),
            render_paragraph(
                f"{options.model}, {card.weights:,} weights, kept at epoch {card.kept_epoch} "
                f"of {options.epochs} (dotted). "
                f"Labels: {' and '.join(data.label_sources)}. "
                f"Webs: {counts}, {SPLIT_DESCRIPTIONS[data.split]}."
            ),
            _render_score_table(rows, card.unit),
            render_figure(plot_training_history(fit.history, name, card.unit), 340),
        ]
    return render_page("Training", *blocks)


def render_evaluation_page(
    model: str, predictions_by_property: Mapping[str, SplitPredictions], units: Mapping[str, str]
) -> str:
    blocks = []
    for name, predictions in predictions_by_property.items():
        values = {"Network": predictions.predicted, BASELINE_LABEL: predictions.baseline}
        rows = {
            label: Scores.from_predictions(np.array(column), np.array(predictions.true))
            for label, column in values.items()
        }
        blocks += [
            render_heading(name),
            _render_score_table(rows, units[name]),
            render_figure(plot_predictions(predictions, name, units[name]), 440),
        ]
    return render_page(f"Evaluation of {model}", *blocks)


def _render_score_table(rows: Mapping[str, Scores], unit: str) -> Html:
    return render_table(
        ("", "Webs", f"Mean error ({unit})" if unit else "Mean error", "Accuracy", "R2", "Pearson's r"),
        (
            (
                name,
                scores.webs,
                scores.mean_error,
                format_percent(scores.accuracy),
                format_decimal(scores.r2),
                format_decimal(scores.correlation),
            )
            for name, scores in rows.items()
        ),
    )
