"""The experiments, their stored results and the scorecard."""
