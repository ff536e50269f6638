"""The simulator: the axial element, its solvers and the analyses."""
