"""The toolbox group Detection."""
