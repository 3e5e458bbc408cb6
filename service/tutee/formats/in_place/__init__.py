"""Changing some items of a labelled file, and leaving every other byte as it is."""
