"""Sending a card back to its agent, and what the agent then did about a conflict."""
