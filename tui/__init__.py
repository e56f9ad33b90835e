"""The dashboard. It reads state and sends commands; it judges nothing."""
