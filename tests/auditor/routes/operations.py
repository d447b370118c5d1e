from tests.auditor.walk import EVERYONE, READERS, Visit

VISITS = [
    Visit("GET", "/healthz", EVERYONE),
    Visit("GET", "/readyz", EVERYONE),
    Visit("GET", "/metrics", READERS, token=True),
]
