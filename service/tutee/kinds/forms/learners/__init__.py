"""The learners of logical forms."""
