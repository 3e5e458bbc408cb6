"""The steps from format 1 to format 2, one for each group of tables."""
