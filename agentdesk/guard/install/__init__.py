"""Installing the hooks, and checking that they still run."""
