"""A card's agent: starting it, and running it until it claims, unattended or in its own interface."""
