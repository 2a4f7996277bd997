"""What is seen in a browser or called over HTTP: the report, the review page and the server."""
