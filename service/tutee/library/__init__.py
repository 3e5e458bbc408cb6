"""What `import tutee` offers. The commands that work on files are thin layers over it."""
