"""Frozen encoders: pretrained networks that turn words into vectors, and their cache."""
