"""The slot learners, and what they share."""
