"""Ways to run a network fast on this device."""
