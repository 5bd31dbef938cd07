"""Teaching a detector new classes in seconds, by linear models on a fixed network's inner features."""
