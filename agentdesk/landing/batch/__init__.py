"""Landing several cards for one run of the gates."""
