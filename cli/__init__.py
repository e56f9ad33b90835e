"""Commands and plain output."""
