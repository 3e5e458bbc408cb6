"""What is learned beside spans, whichever learner finds those: the answers to questions, and relations."""
