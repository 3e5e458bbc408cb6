"""Readers and writers that the kinds share."""
