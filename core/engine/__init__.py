"""Sends the requests, schedules the checks and writes the journal."""
