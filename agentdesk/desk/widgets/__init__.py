"""Widgets and dialogs that know nothing of cards or worktrees."""
