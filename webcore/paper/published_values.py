"""What the paper reports: Lu, Yang and Buehler, J. Appl. Phys. 132, 074703 (2022), CC BY 4.0."""

from webcore.paper.plan import WebSet
from webcore.parameters.training import NetworkName

CITATION = "Lu, Yang and Buehler, Journal of Applied Physics 132, 074703 (2022), doi:10.1063/5.0097589"

SCORES: dict[tuple[NetworkName, WebSet, str], tuple[str, str]] = {
    ("gcn", "single", "strength"): ("over 93 %", "0.75"),
    ("gcn", "mixed", "strength"): ("over 93 %", "0.79"),
    ("gcn", "single", "toughness"): ("95.7 %", "0.86"),
    ("gcn", "mixed", "toughness"): ("93.2 %", "0.64"),
    ("pna", "single", "strength"): ("94.4 %", "0.87"),
    ("pna", "mixed", "strength"): ("93.4 %", "0.56"),
    ("pna", "single", "toughness"): ("97.3 %", "0.90"),
    ("pna", "mixed", "toughness"): ("95.6 %", "0.84"),
    ("perceiver", "mixed", "strength"): ("-", "0.93"),
    ("perceiver", "mixed", "toughness"): ("-", "0.78"),
}
"""Test accuracy and R2, where the text gives them."""

RANKINGS: dict[tuple[str, str], tuple[NetworkName, ...]] = {
    ("Loss stability", "strength"): ("perceiver", "gcn", "pna"),
    ("Loss stability", "toughness"): ("perceiver", "gcn", "pna"),
    ("R2", "strength"): ("perceiver", "gcn", "pna"),
    ("R2", "toughness"): ("pna", "perceiver", "gcn"),
}
"""Table II, best first."""

STUDY_SCORES = {
    "Full PNA": "94.4 %, R2 0.87",
    "Mean only, 15 channels": "92.6 %, R2 0.70",
    "Mean only, 32 channels": "92.2 %, R2 0.76",
}

FINDINGS = {
    "Degraded PNA": "Fig. S4: one aggregator and one scaler cost about two points of accuracy.",
    "Split seed": "Fig. S3: test accuracy differs from one split to another.",
    "Loss": "Fig. S5a: MAE and Huber loss fit better than MSE.",
    "BatchNorm and dropout": "Fig. S5b: BatchNorm alone is best, then neither, then dropout, then both.",
    "Optimiser": "Fig. S5c: Adam and Rprop do better than Adagrad.",
    "Pooling": "Fig. S5d: the pooling matters little.",
    "Learning rate": "Fig. S5e: the first learning rate matters little.",
    "Scheduler": "Fig. S5f: the scheduler matters little.",
    "Edge lengths": "Fig. S6: no change for the GCN, and a slight gain for PNA.",
    "Distributions": "Fig. S1: strength and toughness are near normal, and rise together about linearly.",
    "Graph statistics": "Fig. S9: the degree is about 3, and each statistic has a peak for each set.",
    "Node stress": "Fig. S10: stress is near normal over the nodes, and highest at nodes of degree 3 or 4.",
    "Design": "Figs 8 to 10: its model predicts that more new nodes lower strength and raise ductility.",
}
