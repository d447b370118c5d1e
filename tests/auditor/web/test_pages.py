import re
import subprocess
import sys
from pathlib import Path

import pytest
from django.test import Client

from casebase import flags, remedies
from casetrace.api.remedies import RemedyOptions
from casetrace.recipes import Edits
from tests.conftest import finish

LISTS = ("", "queue/", "decisions/", "decisions/new/", "flags/", "remedies/", "datasets/", "runs/", "jobs/", "tokens/")


def test_every_page_of_an_empty_project_says_what_to_do_next(owner):
    assert "Add a dataset" in owner.read("")
    for path in LISTS[1:]:
        assert b'class="empty"' in owner.get(f"/projects/default/{path}").content, path


def test_a_form_from_another_site_is_refused(member, project):
    client = Client(enforce_csrf_checks=True)
    client.force_login(member("owner"))
    assert client.post("/projects/default/tokens/issue/", {"name": "stolen", "days": 0}).status_code == 403
    assert not project.token_set.exists()


@pytest.mark.parametrize("path", ["/", "/accounts/password/", "/projects/default/", "/nowhere/"])
def test_the_policy_allows_nothing_inline_and_nothing_from_outside(owner, path):
    response = owner.get(path)
    assert response["Content-Security-Policy"].startswith("default-src 'self';")
    assert "unsafe" not in response["Content-Security-Policy"]
    assert "no-store" in response["Cache-Control"]


def test_an_expired_session_leads_a_polling_page_to_sign_in_and_back(client, project):
    headers = {"HX-Request": "true", "Referer": "http://testserver/projects/default/jobs/"}
    response = client.get(f"/projects/default/jobs/{project.pk}/progress/", headers=headers)
    assert response["HX-Redirect"] == "/accounts/login/?next=http%3A//testserver/projects/default/jobs/"


def test_the_pages_load_without_torch():
    script = "import sys, auditor.wsgi, auditor.urls; sys.exit('torch' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", script], check=False).returncode == 0


def crawl(client, start):
    """Yield every page that links lead to, once for each address without its query."""
    seen, waiting = {start}, [start]
    while waiting:
        response = client.get(path := waiting.pop(), follow=True)
        assert response.status_code == 200, path
        if response["Content-Type"].startswith("text/html"):
            yield path, (text := response.content.decode())
            for link in re.findall(r'(?:href|hx-get)="(/projects/[^"#]*)', text):
                shape = re.sub(r"instances/\d+|decisions/[-0-9a-f]{36}|\?.*", "", link)
                waiting += [link.replace("&amp;", "&")] if shape not in seen and "notice" not in link else []
                seen.add(shape)


def test_users_text_stays_text_on_every_page(owner, loans):
    for file in (loans.data, loans.queries):
        text = Path(file).read_text()
        for word in ("north", "refuse", "region", "Q", "L"):
            text = text.replace(word, f"<blink x='{word}'>")
        file.write_text(text.replace("debt", "items"))
    decision = loans.decisions[0]
    other = next(label for label in loans.dataset.schema.classes if label != decision.explanation.prediction)
    flag = flags.flag_decision(decision, by=None, expected=other, reason="<blink>")
    flags.comment_on(flag, "<blink>", by=None)
    owner.send("traces/", flag=flag.pk)
    owner.send(f"runs/{loans.run.name}/suspects/find/")
    owner.read(f"decisions/{decision.pk}/")
    remedies.propose_remedy(
        [flag], "fix", RemedyOptions(), by=None, edits=Edits((flag.decision.explanation.result.twin.neighbours[0].row,))
    )
    for job in loans.project.jobs.filter(state="queued"):
        finish(job)
    pages = dict(crawl(owner, "/projects/default/"))
    assert sum("&lt;blink" in text for text in pages.values()) > 12
    assert not [path for path, text in pages.items() if "<blink" in text]
