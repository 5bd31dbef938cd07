"""Site prediction by frequency ratio and entropy (Abou Diwan 2025), and the terrain factors for it."""
