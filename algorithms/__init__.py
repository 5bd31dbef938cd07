"""The Processing provider and its declarations."""
