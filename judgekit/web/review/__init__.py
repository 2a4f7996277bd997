"""The review page: a loopback server and the files that it serves."""
