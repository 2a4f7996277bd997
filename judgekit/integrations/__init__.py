"""Outside systems that are told of results."""
