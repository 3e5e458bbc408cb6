"""Dispatching jobs, and the jobs that run in the background."""
