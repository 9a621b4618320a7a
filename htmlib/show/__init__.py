"""Plots and widgets for the notebooks."""
