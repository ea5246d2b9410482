"""Gathering, storing and showing the evidence on a card's merge."""
