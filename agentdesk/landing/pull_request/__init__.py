"""The life of a card's pull request, from its opening to its merge."""
