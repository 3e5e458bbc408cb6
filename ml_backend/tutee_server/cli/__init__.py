"""The `tutee` command."""
