"""Projects that correct a labelled corpus: each task starts from the file's own label, and the export is the file."""
