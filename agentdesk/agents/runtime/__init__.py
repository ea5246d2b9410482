"""What every session needs, whatever its role: a host for its turns, instructions, a budget and an end."""
