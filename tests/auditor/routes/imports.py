import hashlib

from casebase import parts
from tests.auditor.walk import ENGINEERS, READERS, Visit

API = "/api/v1/projects/{project}"
DIGEST = hashlib.sha256(b"weights").hexdigest()
IMPORT = {"name": "imported", "dataset": "{dataset}", "checkpoints": ["{upload}"], "architecture": {"model": "mlp"}}

PLACES = {"begun": lambda world: parts.begin(world.project, "1.safetensors", 7, DIGEST, by=None).id}
VISITS = [
    Visit("POST", f"{API}/parts/", ENGINEERS, data={"name": "1.safetensors", "size": 7, "sha256": DIGEST}),
    Visit("PUT", f"{API}/parts/{{begun}}/", ENGINEERS, data=b"weights"),
    Visit("POST", f"{API}/run-imports/", ENGINEERS, data=IMPORT),
    Visit("GET", f"{API}/models/", READERS),
]
