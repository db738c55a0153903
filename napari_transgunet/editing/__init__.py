"""Correcting a mask: clicks, tools that work through the slices, and clean-up."""
