"""A learner set up for work, and its models as files."""
