"""Scores of masks against a reference."""
