"""The toolbox group of what is made from a reviewed survey."""
