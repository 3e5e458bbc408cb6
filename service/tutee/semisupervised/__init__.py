"""Co-training: two learners label unlabelled texts for each other."""
