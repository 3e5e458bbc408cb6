"""The loop against a labelled file: learning curves, and what a strategy saves."""
