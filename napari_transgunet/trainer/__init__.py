"""Samples, augmentation, losses and the training loop."""

IGNORED = 255
"""The class number of a pixel that is left out of the loss and of scores."""
