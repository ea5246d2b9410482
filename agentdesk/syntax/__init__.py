"""Source code, read with a parser: its tree, functions, statements and comments."""
