"""Telling the person what needs them, wherever they are, and taking their answers from a phone."""
