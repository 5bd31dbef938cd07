"""What turns a declaration into a Processing algorithm that runs in the engine."""
