"""The toolbox group Terrain."""
