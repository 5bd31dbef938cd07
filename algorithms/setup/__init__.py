"""The toolbox group for set-up and the sample."""
