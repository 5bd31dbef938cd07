"""The toolbox group of relief pictures."""
