from casebase import erasure, ledger, notices
from tests.auditor.walk import ENGINEERS, OWNERS, READERS, Visit
from tests.conftest import finish

PAGES, API = "/projects/{project}", "/api/v1/projects/{project}"


def detailed(world):
    finish(notices.prepare(world.decision, by=None))
    return world.decision.id


def position(world):
    ledger.seal()
    return world.project.entries.first().position


def marked(world):
    erasure.erase_instances(world.dataset, [world.row], by=None)
    return world.run.name


PLACES = {"detailed": detailed, "position": position, "marked": marked}
VISITS = [
    Visit("GET", PAGES + "/ledger/", READERS),
    Visit("GET", PAGES + "/ledger/checkpoint.txt", READERS),
    Visit("GET", PAGES + "/ledger/key.txt", READERS),
    Visit("POST", PAGES + "/decisions/{decision}/erase/", OWNERS),
    Visit("POST", PAGES + "/datasets/{dataset}/instances/{row}/erase/", OWNERS),
    Visit("GET", API + "/ledger/", READERS),
    Visit("GET", API + "/ledger/entries/", READERS),
    Visit("GET", API + "/ledger/entries/{position}/proof/", READERS),
    Visit("GET", API + "/ledger/consistency/?size=1", READERS),
    Visit("GET", API + "/erasures/", READERS),
    Visit("POST", API + "/erasures/", OWNERS, data={"decisions": ["{decision}"]}),
]
for top in (PAGES, API):
    VISITS += [
        Visit("POST", top + "/ledger/verify/", READERS),
        Visit("POST", top + "/decisions/{decision}/replay/", READERS),
        Visit("GET", top + "/decisions/{decision}/evidence.zip", READERS),
        Visit("GET", top + "/decisions/{detailed}/notice.pdf", READERS),
        Visit("POST", top + "/runs/{marked}/retrain/", ENGINEERS, data={"name": "retrained"}),
    ]
