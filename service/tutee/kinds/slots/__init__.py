"""Template slots: labelled spans of a text."""
