"""Reading the trunk, moving it, and publishing it."""
