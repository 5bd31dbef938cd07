"""The toolbox group Site prediction."""
