"""Labels, folds, scoring, forests and model files."""
