"""The toolbox group of the land mask."""
