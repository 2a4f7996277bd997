"""Profiles: heads that ship with the package, and read one model under one rubric."""
