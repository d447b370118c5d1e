from playwright.sync_api import expect

from casebase.models import Decision


def test_the_queue_is_worked_through_by_keyboard(visitor, loans):
    page = visitor.page
    waiting = sorted(loans.decisions, key=lambda one: one.explanation.confidence)
    visitor.sign_in("reviewer")
    visitor.open("queue/")
    visitor.check()

    def press(key):
        with page.expect_event("load"):
            page.keyboard.press(key)

    for key in "cjjjk":
        page.keyboard.press(key)
    press("c")
    assert list(Decision.objects.filter(review="confirmed")) == [waiting[1]]
    press("Enter")
    assert str(waiting[2].pk) in page.url
    press("n")
    press("c")
    assert str(waiting[4].pk) in page.url
    page.get_by_label("Why").press_sequentially("no, c")
    expect(page.get_by_label("Why")).to_have_value("no, c")
    assert set(Decision.objects.filter(review="confirmed")) == {waiting[1], waiting[3]}
    visitor.work()
    expect(page.locator("#twin .progress")).to_have_count(0)
