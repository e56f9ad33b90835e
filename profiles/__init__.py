"""What to test and how to talk to it."""
