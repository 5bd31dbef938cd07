"""The toolbox group Simulation."""
