"""Fine-tuning on accepted work, with nothing to set but the time."""
