"""The toolbox group that simulates sites and trains networks."""
