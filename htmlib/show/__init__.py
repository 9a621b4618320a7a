"""Figures and widgets, in a module for each subject."""

from htmlib.show import (
    architectures,
    audit,
    benchmarks,
    continuing,
    diagrams,
    finding,
    hierarchy,
    movies,
    nodes,
    plots,
    refinement,
    scales,
    sweeps,
)

__all__ = [
    "architectures",
    "audit",
    "benchmarks",
    "continuing",
    "diagrams",
    "finding",
    "hierarchy",
    "movies",
    "nodes",
    "plots",
    "refinement",
    "scales",
    "sweeps",
]
