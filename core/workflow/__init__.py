"""The steps of a desk-based assessment, as functions that take paths."""
