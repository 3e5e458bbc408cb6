"""What a project tells its users: status, quality figures and exports."""
