"""What the desk knows, and how it is kept up to date. Nothing here draws."""
