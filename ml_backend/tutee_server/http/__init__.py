"""The Flask app: Label Studio's protocol, the JSON API and the dashboard."""
