"""Follow results over time, and alert when the latest are worse than the rest."""
