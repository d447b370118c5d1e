import httpx

from tests.service.stack import Stack


def test_the_demo_holds_a_whole_audit_whose_every_decision_replays():
    with Stack(celery=False) as stack:
        first = stack.cli("demo", "--no-serve")
        remedy = stack.cli("plan", "show", "without-bias", "--project", "demo-loans")
        assert remedy["verdict"] == "fixed"
        assert "employment = self-employed" in remedy["common"]["summary"]

        stack.prepare()
        stack.commands["web"][1] = "demo"
        stack.start("web")
        assert "Sign in as demo" in stack.log("web")
        assert first["password"] not in stack.log("web")
        for project, count in (("demo-digits", 300), ("demo-loans", 400)):
            headers = {"Authorization": f"Bearer {stack.cli('token', 'add', 'demo', '--project', project)['token']}"}
            listed = httpx.get(
                f"{stack.url}/api/v1/projects/{project}/decisions/?limit=500", headers=headers, timeout=60
            )
            replays = stack.cli("replay", *(one["decision"] for one in listed.json()["results"]), "--project", project)
            assert [replay["result"] for replay in replays] == ["identical"] * count
        stack.cli("verify")
