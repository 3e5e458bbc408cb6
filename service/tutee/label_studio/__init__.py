"""The one place that talks to Label Studio."""
