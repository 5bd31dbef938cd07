"""Generated terrain and the objects planted in it."""
