"""The drill as a game: one of the reviewers is steering the others wrong."""
