"""Burial mounds by geomorphometry and a random forest (Niculiță 2020)."""
