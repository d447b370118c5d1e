from playwright.sync_api import expect


def test_an_owner_replays_erases_retrains_and_verifies(visitor, loans):
    page, decision = visitor.page, loans.flags[0].decision
    visitor.sign_in("owner")
    visitor.open(f"decisions/{decision.id}/")
    visitor.press("Replay")
    visitor.work()
    expect(page.locator("#evidence")).to_contain_text("Identical")
    with page.expect_download() as download:
        page.get_by_role("link", name="Evidence zip").click()
    assert download.value.suggested_filename == f"evidence-{decision.id}.zip"
    visitor.press("Erase input")
    expect(page.locator("#evidence")).to_contain_text("erased by owner")
    expect(page.locator("main")).not_to_contain_text("Q0")

    visitor.open("datasets/loans/instances/40/")
    expect(page.locator("main")).to_contain_text("L40")
    visitor.press("Erase instance")
    expect(page.locator("main")).not_to_contain_text("L40")
    visitor.follow("loans-1")
    visitor.check()
    visitor.press("Retrain without them")
    visitor.work()
    visitor.open("runs/loans-1/")
    visitor.follow("loans-1-retrained")
    expect(page.locator("main")).not_to_contain_text("erased instance")

    visitor.follow("Ledger")
    visitor.press("Verify now")
    visitor.work()
    expect(page.get_by_text("Verified", exact=True)).to_be_visible()
    page.get_by_label("Action").fill("erased")
    visitor.press("Filter")
    expect(page.locator("tbody tr")).to_contain_text(["instance.erased", "input.erased"])
    visitor.check()
