"""Measures of the ground's shape, as functions on arrays."""
