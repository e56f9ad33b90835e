"""Try an LLM server: see what fails, learn the flag that fixes it, keep the proof."""

__version__ = "0.1.0"
