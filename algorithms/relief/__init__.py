"""The toolbox group Relief."""
