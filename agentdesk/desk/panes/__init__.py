"""The parts of the main screen. Each lists its own keys, beside their actions."""
