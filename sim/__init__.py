"""A simulated endpoint: the demo, the test double and the reference for a healthy server."""
