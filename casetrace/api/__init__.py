"""What the REST API takes and returns. The server, its OpenAPI schema and the Client all work from these."""
