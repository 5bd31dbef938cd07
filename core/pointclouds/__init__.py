"""A DEM from classified point clouds."""
