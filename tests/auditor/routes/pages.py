from casebase import analyses, datasets, promotions
from casetrace.data.schema import ReadOptions
from tests.auditor import world as worlds
from tests.auditor.walk import ENGINEERS, EVERYONE, MEMBERS, OWNERS, READERS, REVIEWERS, SIGNED_IN, Visit
from tests.conftest import finish


def previewed(world):
    upload = worlds.new_upload(world)
    finish(datasets.start_preview(upload, ReadOptions(), by=None))
    return upload


def promoted(world):
    return promotions.promote(world.child, by=None, force=True).run


def queued(world):
    return analyses.start_suspects(world.run, by=world.people["reviewer"], top=3)


def stopped(world):
    world.project.jobs.filter(pk=(job := queued(world)).pk).update(state="failed")
    return job


def get(path, allowed=READERS):
    return Visit("GET", "/projects/{project}/" + path, allowed)


def post(path, allowed, files=None, **data):
    return Visit("POST", "/projects/{project}/" + path, allowed, data=data, files=files)


_TRAINING = {"model": "mlp", "epochs": 1, "batch_size": 8, "lr": 0.1, "seed": 0, "optimiser": "adam", "version": 1}

PLACES = {"previewed": previewed, "promoted": promoted, "queued": queued, "stopped": stopped}
VISITS = [
    Visit("GET", "/accounts/login/", EVERYONE),
    Visit("GET", "/accounts/logout/", EVERYONE),
    Visit("GET", "/accounts/inactive/", EVERYONE),
    Visit("GET", "/accounts/password/", SIGNED_IN),
    Visit("GET", "/", SIGNED_IN),
    Visit("POST", "/new-project/", SIGNED_IN, data={"name": "third"}),
    get("", MEMBERS),
    get("queue/"),
    get("decisions/"),
    get("decisions/new/", REVIEWERS),
    get("decisions/{decision}/"),
    get("decisions/{image_decision}/"),
    get("decisions/{own_decision}/"),
    get("decisions/{decision}/next/"),
    get("decisions/{decision}/twin/"),
    get("decisions/{decision}/set/?form=negative"),
    post("decisions/{decision}/confirm/", REVIEWERS),
    post("decisions/{decision}/flag/", REVIEWERS, expected="{expected}", reason="Unwarranted."),
    post("decisions/{decision}/outcome/", REVIEWERS, outcome="{expected}"),
    post("decisions/{decision}/retest/", REVIEWERS),
    post("runs/{run}/submit-file/", REVIEWERS, files={"file": lambda world: world.loans.queries}),
    post("runs/{run}/submit-row/", REVIEWERS, **{"column-0": "50"}),
    get("flags/"),
    get("flags/{flag}/"),
    post("flags/{flag}/comment/", REVIEWERS, text="Agreed."),
    post("flags/{flag}/state/", REVIEWERS, state="upheld"),
    post("flags/{flag}/assign/", REVIEWERS),
    post("traces/", REVIEWERS, flag="{flag}"),
    get("traces/{trace}/"),
    get("traces/{image_trace}/"),
    get("remedies/"),
    get("remedies/new/?flag={flag}", REVIEWERS),
    post("remedies/propose/", REVIEWERS, flag="{flag}", name="fix", row="{row}", edit="remove"),
    get("remedies/{remedy}/"),
    get("remedies/{held}/"),
    post("remedies/{held}/plan/", REVIEWERS, rows="{row}", edit="remove", launch="on"),
    get("uploads/new/", ENGINEERS),
    post("uploads/", ENGINEERS, files={"file": lambda world: world.loans.data}),
    get("uploads/{previewed}/", ENGINEERS),
    post("uploads/{upload}/read/", ENGINEERS, label="decision"),
    get("datasets/"),
    post("group-column/", ENGINEERS, column=""),
    get("datasets/{dataset}/"),
    get("datasets/{image_dataset}/"),
    get("datasets/{dataset}/versions/2/"),
    get("datasets/{dataset}/instances/{row}/"),
    get("datasets/{dataset}/train/", ENGINEERS),
    post("datasets/{dataset}/train/start/", ENGINEERS, name="another", **_TRAINING),
    get("runs/"),
    get("runs/{run}/"),
    get("runs/{run}/map/"),
    get("runs/{run}/suspects/"),
    get("runs/{run}/evaluation/"),
    post("runs/{run}/suspects/find/", REVIEWERS),
    post("runs/{run}/evaluate/", ENGINEERS, weightings="none"),
    post("runs/{child}/promote/", REVIEWERS, force="on"),
    post("runs/{image_run}/promote/", ENGINEERS),
    post("runs/{promoted}/roll-back/", REVIEWERS),
    get("jobs/"),
    get("jobs/{failed_job}/"),
    get("jobs/{job}/progress/"),
    post("jobs/{queued}/cancel/", REVIEWERS),
    post("jobs/{stopped}/retry/", REVIEWERS),
    get("members/"),
    post("members/add/", OWNERS, username="newcomer", role="viewer"),
    post("members/{member}/", OWNERS, role="viewer"),
    get("tokens/", MEMBERS),
    post("tokens/issue/", MEMBERS, name="script", days=30),
    post("tokens/{token}/revoke/", OWNERS),
]
