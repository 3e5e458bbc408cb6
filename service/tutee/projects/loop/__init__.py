"""The round that annotators wait for: sync, train, rank, publish."""
