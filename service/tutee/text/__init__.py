"""Splitting text into tokens and batches."""
