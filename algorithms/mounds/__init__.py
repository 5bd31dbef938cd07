"""The toolbox group Mounds."""
