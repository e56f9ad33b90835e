"""What to ask a server, and how to read its answers. One module per check or small family."""
