"""ATFF: Advanced Transformer with multiscale contextual fusion (Guo et al. 2024)."""
