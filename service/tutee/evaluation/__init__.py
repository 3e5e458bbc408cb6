"""How good the model is, when to stop, which labels to doubt, and whether a model may serve."""

FEWEST_CHECKS = 20  # Below this there is no figure.
