"""Optimized webs for the default predictor's training.

The design search is in a higher layer, and takes hundreds of small, constrained steps. This ascent reaches
similar webs in a few large ones, and tuning the search does not change the training data.
"""

import numpy as np

from webcore.arrays import Floats
from webcore.generators import edits
from webcore.web import Web

MIN_DIAMETER_RATIO, MAX_DIAMETER_RATIO = 0.5, 4.0
"""Relative to the original diameter."""
MOMENTUM, SQUARE_MOMENTUM = 0.5, 0.85
STEP_DECAY, MIN_STEP_SCALE = 0.94, 0.23
INSERTION_FRACTION = 0.15
REMOVAL_INTERVAL, REMOVAL_THRESHOLD = 4, -0.3


class DesignAscent:
    """Adam on log diameters and node positions at constant mass, with removal of unused threads."""

    def __init__(self, web: Web, rng: np.random.Generator) -> None:
        self.rng, self.mass, self.diameter = rng, web.mass, float(np.median(web.diameter))
        self.original_nodes, self.max_move = web.nodes, float(np.median(web.chord))
        self.size_step = rng.uniform(0.1, 0.25)
        self.move_step = rng.choice([0, 1, 1, 1, 1]) * rng.uniform(0.1, 0.3) * self.max_move
        self.removal_probability = rng.uniform(0, 0.6)
        self.web = edits.add_random_threads(web, rng, rng.uniform(0, INSERTION_FRACTION))
        self.step_count = 0
        # The columns are the mean gradient, then its mean squared norm.
        self.size_moments = np.zeros((len(self.web.threads), 2))
        self.move_moments = np.zeros((len(web.nodes), 4))

    def apply_step(self, sensitivity: Floats) -> None:
        """Replace `web` with the next iterate. `sensitivity` is from `compute_sensitivity` on `web`."""
        web, step_scale = self.web, max(STEP_DECAY**self.step_count, MIN_STEP_SCALE)
        mass_cost = web.thread_mass / web.mass * max(sensitivity[:, 0].sum(), 1e-3)
        spans = np.diff(web.nodes[web.threads], axis=1)[:, 0]
        end_gradient = spans * ((sensitivity[:, 1] - mass_cost) / web.chord**2)[:, None]
        position_gradient = np.zeros_like(web.nodes)
        np.add.at(position_gradient, web.threads, np.stack([-end_gradient, end_gradient], axis=1))
        self.step_count += 1
        size_direction = self._update_moments(self.size_moments, sensitivity[:, :1] / mass_cost[:, None] - 1)
        move_direction = self._update_moments(self.move_moments, position_gradient)

        offsets = web.nodes + step_scale * self.move_step * move_direction - self.original_nodes
        offsets *= self.max_move / np.linalg.norm(offsets, axis=1, keepdims=True).clip(min=self.max_move)
        web = edits.displace_nodes(web, self.original_nodes + offsets - web.nodes)
        diameter = web.diameter * np.exp(step_scale * self.size_step * size_direction[:, 0])
        diameter *= np.sqrt(self.mass / web.with_diameter(diameter).mass)
        min_diameter = MIN_DIAMETER_RATIO * self.diameter
        self.web = web.with_diameter(diameter.clip(min_diameter, MAX_DIAMETER_RATIO * self.diameter))
        if self.step_count % REMOVAL_INTERVAL == 0:
            is_removed = (diameter <= min_diameter) & (self.size_moments[:, 0] < REMOVAL_THRESHOLD)
            is_removed &= self.rng.random(len(is_removed)) < self.removal_probability
            self.web = edits.remove_threads(self.web, is_removed)
            self.size_moments = self.size_moments[~is_removed]

    def _update_moments(self, moments: Floats, gradient: Floats) -> Floats:
        """Update `moments` in place, and return the normalized step direction."""
        mean, mean_square = moments[:, :-1], moments[:, -1:]
        mean += max(1 - MOMENTUM, 1 / self.step_count) * (gradient - mean)
        square = (gradient**2).sum(axis=1, keepdims=True)
        mean_square += max(1 - SQUARE_MOMENTUM, 1 / self.step_count) * (square - mean_square)
        return np.asarray(mean / np.sqrt(mean_square + 1e-30))
