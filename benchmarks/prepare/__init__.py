"""The benchmarks' corpora, made from their public sources."""
