"""The toolbox group Survey."""
