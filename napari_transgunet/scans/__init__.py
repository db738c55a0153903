"""Scans, their geometry and labels, and the files that hold them."""
