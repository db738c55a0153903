"""TransGUNet: a transformer U-Net whose skip connection is a graph network."""
