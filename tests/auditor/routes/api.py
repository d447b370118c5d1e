"""The REST API's routes, apart from those of imports, evidence and reports."""

from casebase import analyses, remedies
from casetrace.api.remedies import RemedyOptions
from casetrace.recipes import Edits
from tests.auditor.walk import ENGINEERS, MEMBERS, OWNERS, READERS, REVIEWERS, SIGNED_IN, SUBMITTERS, Visit

P = "/api/v1/projects/{project}"
LOAN = {"income": 50, "debt": 5, "region": "south"}
VERSION = P + "/datasets/{dataset}/versions/1"


def _remedy_with_picture(world):
    flag = world.project.flag_set.get(decision__run=world.image_run)
    edits = Edits((world.image_trace.result["instances"][0]["row"],))
    held = remedies.propose_remedy([flag], "shapes-2", RemedyOptions(), by=None, edits=edits, hold=True)
    traits = analyses.read_traits(world.image_trace.traits)
    return remedies.add_verdict(held, world.remedy.evidence, traits, by=None)


PLACES = {
    "queued_job": lambda world: analyses.start_suspects(world.run, by=None, top=3),
    "own_job": lambda world: world.own_decision.job,
    "image_remedy": _remedy_with_picture,
}

_READS = [
    "/flags/",
    "/flags.csv",
    "/flags/{flag}/",
    "/flags/{flag}/comments/",
    "/decisions/{decision}/",
    "/decisions/{decision}/input/",
    "/decisions/{image_decision}/picture.png",
    "/decisions/{decision}/detail/",
    "/decisions/{image_decision}/map.png",
    "/decisions/{decision}/sets/longitudinal/",
    "/decisions/{own_decision}/detail/?wait=0",
    "/decisions/{own_decision}/sets/negative/?wait=0",
    "/analyses/",
    "/analyses/{trace}/",
    "/analyses/{suspects}/instances.csv",
    "/analyses/{image_trace}/difference.png",
    "/remedies/",
    "/remedies.csv",
    "/remedies/{remedy}/",
    "/remedies/{remedy}/plan.csv",
    "/remedies/{image_remedy}/difference.png",
    "/overview/",
    "/promotions/",
    "/jobs/",
    "/jobs.csv",
    "/jobs/{job}/",
    "/members/",
    "/datasets/",
    "/datasets/{dataset}/",
    "/datasets/{dataset}/versions/",
    "/datasets/{image_dataset}/instances/0/picture.png",
    "/runs/",
    "/runs/{run}/",
    "/runs/{run}/checkpoints/",
    "/runs/{run}/map/",
    "/runs/{run}/instances/",
    "/runs/{run}/instances/{row}/",
    "/runs/{run}/instances/{row}/decisions/",
]
_OWN = (
    "/ /decisions/ /decisions.csv /decisions/{own_decision}/ /decisions/{own_decision}/input/ /jobs/{own_job}/ /tokens/"
)

VISITS = [
    Visit("GET", "/api/v1/schema/", SIGNED_IN),
    Visit("GET", "/api/v1/docs/", SIGNED_IN, token=False),
    Visit("GET", "/api/v1/no-such-thing/", SIGNED_IN, status=404),
    Visit("GET", "/api/v1/projects/", SIGNED_IN),
    Visit("POST", "/api/v1/projects/", SIGNED_IN, {"name": "third"}, token=False),
    *(Visit("GET", P + path, READERS) for path in _READS),
    *(Visit("GET", VERSION + path, READERS) for path in ("/", "/instances/", "/instances.csv", "/instances/{row}/")),
    *(Visit("GET", P + path, MEMBERS) for path in _OWN.split()),
    Visit("POST", P + "/decisions/", SUBMITTERS, {"input": LOAN, "run": "{run}"}),
    Visit("POST", P + "/decisions/batch/", SUBMITTERS, {"decisions": [{"input": LOAN}], "run": "{run}"}),
    Visit("POST", P + "/decisions/file/?run={run}", SUBMITTERS, files={"file": lambda world: world.loans.queries}),
    Visit("PUT", P + "/decisions/{decision}/outcome/", REVIEWERS, {"outcome": "grant"}),
    Visit("PUT", P + "/decisions/{own_decision}/outcome/", SUBMITTERS, {"outcome": "grant"}),
    Visit("POST", P + "/decisions/{own_decision}/confirm/", REVIEWERS),
    Visit("POST", P + "/decisions/{decision}/flags/", REVIEWERS, {"expected": "{expected}", "reason": "Unfair."}),
    Visit("POST", P + "/decisions/{decision}/retests/", REVIEWERS),
    Visit("PUT", P + "/flags/{flag}/state/", REVIEWERS, {"state": "upheld"}),
    Visit("PUT", P + "/flags/{flag}/assignee/", REVIEWERS, {"assignee": "{user}"}),
    Visit("POST", P + "/flags/{flag}/comments/", REVIEWERS, {"text": "Agreed."}),
    Visit("POST", P + "/traces/", REVIEWERS, {"flags": ["{flag}"]}),
    Visit("POST", P + "/runs/{run}/suspects/", REVIEWERS),
    Visit("POST", P + "/runs/{run}/evaluations/", ENGINEERS, {"upload": "{upload}"}),
    Visit("POST", P + "/remedies/", REVIEWERS, {"flags": ["{flag}"], "name": "next"}),
    Visit("PUT", P + "/remedies/{held}/plan/", REVIEWERS, {"removed": ["{row}"]}),
    Visit("POST", P + "/remedies/{held}/start/", REVIEWERS),
    Visit("POST", P + "/promotions/", REVIEWERS, {"run": "{child}", "force": True}),
    Visit("POST", P + "/promotions/", ENGINEERS, {"run": "{image_run}"}),
    Visit("POST", P + "/promotions/roll-back/", REVIEWERS),
    Visit("POST", P + "/uploads/", ENGINEERS, files={"file": lambda world: world.loans.data}),
    Visit("GET", P + "/uploads/{upload}/", ENGINEERS),
    Visit("DELETE", P + "/uploads/{upload}/", ENGINEERS),
    Visit("POST", P + "/uploads/{upload}/preview/", ENGINEERS),
    Visit("POST", P + "/datasets/", ENGINEERS, {"upload": "{upload}", "name": "more"}),
    Visit("POST", P + "/runs/", ENGINEERS, {"dataset": "{dataset}", "name": "next"}),
    Visit("GET", P + "/runs/{run}/export.zip", ENGINEERS),
    Visit("POST", P + "/jobs/{queued_job}/cancel/", ENGINEERS),
    Visit("POST", P + "/jobs/{failed_job}/retry/", ENGINEERS),
    Visit("PATCH", P + "/", ENGINEERS, {"group_column": "region"}),
    Visit("POST", P + "/members/", OWNERS, {"user": "newcomer", "role": "viewer"}),
    Visit("PUT", P + "/members/{user}/", OWNERS, {"role": "viewer"}),
    Visit("DELETE", P + "/members/{user}/", OWNERS),
    Visit("POST", P + "/tokens/", MEMBERS, {"name": "mine"}),
    Visit("POST", P + "/tokens/", OWNERS | {"submitter"}, {"name": "theirs", "user": "submitter"}),
    Visit("DELETE", P + "/tokens/{token}/", OWNERS),
]
