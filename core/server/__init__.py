"""Which server this is, and what its metrics say."""
