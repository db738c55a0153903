"""Training the refiner on simulated corrections."""
