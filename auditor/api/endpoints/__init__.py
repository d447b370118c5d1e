"""One module for each part of the API. `auditor.api.routing` says how an endpoint is written."""
