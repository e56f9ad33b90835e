"""HTTP, framing, and one adapter per protocol onto one event model."""
