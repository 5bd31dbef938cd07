"""What the detections of any method share: the ground searched, known sites, and the file that keeps a review."""
