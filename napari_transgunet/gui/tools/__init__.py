"""The Review tab's clicks, slice tools and clean-up."""
