"""Heads: linear functions of a judge's answer and hidden states, shipped or taught."""
