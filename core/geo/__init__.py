"""Rasters, vectors, units and tiling."""
