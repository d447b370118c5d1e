from playwright.sync_api import expect


def test_a_refused_form_says_why_and_keeps_what_was_typed(visitor):
    visitor.sign_in("owner")
    visitor.page.get_by_label("Name").fill("default")
    visitor.page.get_by_role("button", name="Create project").click()
    expect(visitor.page.get_by_role("alert")).to_contain_text("already taken")
    expect(visitor.page.get_by_label("Name")).to_have_value("default")
    visitor.check()
    visitor.page.get_by_label("Name").fill("second")
    visitor.press("Create project")
    assert visitor.page.url.endswith("/projects/second/")
