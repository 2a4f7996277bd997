"""Requests that travel in files: OpenAI's Batch API, and runners that share its format."""
