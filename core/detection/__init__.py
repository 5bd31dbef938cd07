"""What applies to the finds of any detector."""
