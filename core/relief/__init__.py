"""Relief visualisations: array functions, and the one routine that renders them to a file."""
