"""The parsers."""
