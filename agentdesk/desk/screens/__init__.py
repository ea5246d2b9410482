"""The main screen, and those that take its place. All but the main one are imported when they are opened."""
