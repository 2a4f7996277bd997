"""The figures and rows of a run, as a report shows them."""
