"""Tying masks to projects, so that they are saved with or without the dock."""
