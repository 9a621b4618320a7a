"""The laboratory: one trial, grids and sweeps of trials, the store of their rows, and tests between them."""
