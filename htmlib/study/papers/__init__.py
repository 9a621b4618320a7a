"""The papers' experiments and ours beyond them: recipes, rivals, protocols, and the claims that they test."""
