"""What each paper does besides fitting its model: its comparators, its cut-offs, its own validation."""
