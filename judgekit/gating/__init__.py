"""Pass or fail a run, by a floor on its pass rate or against a baseline."""
