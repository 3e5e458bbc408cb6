"""How good a model is, when to stop, which labels may be wrong, and whether a model may serve."""
