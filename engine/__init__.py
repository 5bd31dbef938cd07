"""Finding, starting and talking to the process that runs the core."""
