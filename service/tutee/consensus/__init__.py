"""Merging several people's answers to one text, and what their answers say about the people."""
