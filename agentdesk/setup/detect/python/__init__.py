"""Python projects: which command runs their tests, and in which environment."""
