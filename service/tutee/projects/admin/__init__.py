"""Making, connecting, changing and giving back a project."""
