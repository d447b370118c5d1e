"""The library against the usual tools, on the same work with the same threads."""
