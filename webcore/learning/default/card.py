"""The model card of the default predictor."""

from typing import Literal

from webcore.parameters.base import Model


class CoarseSettings(Model):
    min_steps_per_stage: int
    max_steps_per_stage: int
    min_length_fraction: float
    """Regularizes thread lengths by this fraction of the mean, since short threads slow convergence."""
    initial_increment_ratio: float
    """The first strain increment over the mean one. The peak is early, so it gets more of the steps."""
    relaxation: dict[str, float]
    """The constants of the dynamic relaxation and its damage law at `min_steps_per_stage`, by name."""


FIRST_COARSE_SETTINGS = CoarseSettings(
    min_steps_per_stage=10,
    max_steps_per_stage=10,
    min_length_fraction=0.25,
    initial_increment_ratio=0.55,
    relaxation={
        "step": 1.9,
        "inertia": 0.85,
        "drift_rate": 0.05,
        "damage_rate": 2.2,
        "damage_onset": 1.07,
        "damage_growth_rate": 0.018,
        "max_damage_rate": 0.12,
        "max_force_ratio": 1.1,
        "residual_stiffness": 0.007,
        "healing_rate": 0.0,
    },
)
"""Those of a model whose card states none."""


class DomainLimits(Model):
    fewest_threads: int
    most_threads: int
    """Both limits count load-bearing threads, after merging identical threads in series."""
    farthest: float
    """The maximum Mahalanobis distance of an axis's features from the nearest landmark."""
    widest: tuple[float, float]
    """The maximum half-width of the interval of log strength, and of log toughness."""
    widening_distance: float | None = None
    """Beyond this Mahalanobis distance, the intervals grow in proportion to it."""
    max_flat_damage: float | None = None
    """For a flat web: the threads broken halfway through the coarse simulation, over the square root of the
    thread count. One crack across the web gives about 1.
    """


class DefaultCard(Model):
    kind: Literal["default"] = "default"
    test: Literal["stretch"] = "stretch"
    labels: Literal["simulated"] = "simulated"
    parents: int
    scans: int = 0
    ascents: int = 0
    """The number of gradient ascents whose designs it learned. With none, it rejects searched designs."""
    epochs: int
    seed: int
    training_webs: int
    calibration_webs: int
    interval_factors: tuple[float, float, float]
    """Convert the error scale of an average web to the half-width of a 90 % interval: strength, toughness,
    ductility.
    """
    limits: DomainLimits
    coarse_settings: CoarseSettings = FIRST_COARSE_SETTINGS
