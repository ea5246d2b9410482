"""Known defects, planted in commits that no ref points to, to learn whether a gate or a reviewer sees them."""
