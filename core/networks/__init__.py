"""Neural networks that detect objects in images. Only this package uses PyTorch, and YOLO predicts without it."""
