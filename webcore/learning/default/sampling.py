"""Random draws that the training generators share."""

import numpy as np


def sample_log_uniform(minimum: float, maximum: float, rng: np.random.Generator) -> float:
    return float(np.exp(rng.uniform(np.log(minimum), np.log(maximum))))
