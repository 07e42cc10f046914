"""The linear and the gas solver, whose jobs the daemon runs one at a time."""
