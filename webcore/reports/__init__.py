"""Graph statistics, plots and reports."""
