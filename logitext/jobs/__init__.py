"""Join files to the solver: what the command, Python, the server and Ray all run."""
