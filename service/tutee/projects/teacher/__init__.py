"""A project's teacher: reading its predictions or asking it, what follows from an answer, and the report on it."""
