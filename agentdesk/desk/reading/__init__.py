"""The parts of the screen on which a card's change is read and commented on."""
