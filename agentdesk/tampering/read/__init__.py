"""Reading the files of a change: tests, data, and what a command runs."""
