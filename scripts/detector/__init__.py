"""The steps of `make detector`."""
