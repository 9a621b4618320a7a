"""The first paper's network: one level of nodes under a top node."""
