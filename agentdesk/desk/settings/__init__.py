"""The person's own settings: themes, keys and notifications."""
