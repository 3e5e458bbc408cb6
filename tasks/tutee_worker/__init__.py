"""The Celery app, its jobs and the schedule."""
