"""The toolbox group that prepares and measures terrain."""
