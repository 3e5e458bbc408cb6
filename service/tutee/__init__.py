"""What tutee does, free of Flask and Celery."""
