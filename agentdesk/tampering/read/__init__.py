"""Reading the files of a change: source, tests, data, and what a command runs."""
