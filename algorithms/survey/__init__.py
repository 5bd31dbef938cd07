"""The toolbox's first group, with the whole search in one dialog."""
