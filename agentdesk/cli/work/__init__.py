"""The commands that take a card from its brief to the remote."""
