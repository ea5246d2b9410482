"""Whether a card's tests exercise its change: they fail without it, run its lines, and catch defects in them."""
