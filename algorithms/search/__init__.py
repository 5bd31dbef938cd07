"""The toolbox group of the steps that search, compare and teach."""
