"""A live project: connecting, the round, background jobs, status and export."""
