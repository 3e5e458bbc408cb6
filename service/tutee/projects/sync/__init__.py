"""Keeping the store's tasks and labels equal to Label Studio's."""
