"""Reading and showing how far a run has come."""
