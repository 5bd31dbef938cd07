"""Tools behind the make targets."""
