"""Neural detectors: their training tiles, their training, and the search with them."""
