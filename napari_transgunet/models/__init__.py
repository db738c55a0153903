"""Models: a network with its card and preprocessing."""
