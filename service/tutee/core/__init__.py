"""The types that every part of tutee shares."""
