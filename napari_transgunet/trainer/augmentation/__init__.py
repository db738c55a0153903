"""Random changes to a training frame, so that the model holds up on other scanners."""
