"""The toolbox group of the random forest for mounds."""
