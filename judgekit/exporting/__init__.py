"""Write results as training data, a golden set or CSV."""
