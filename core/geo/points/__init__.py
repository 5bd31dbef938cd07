"""Scattered heights, from point clouds and text, and the terrain that they describe."""
