from playwright.sync_api import expect

from casebase import flags, projects
from casebase.models import FlagState
from casebase.reports import mail


def test_an_owner_schedules_a_report_reads_it_and_sees_its_mail_fail_and_then_go(visitor, loans, clock, smtp, catch_up):
    flags.set_flag_state(loans.flags[0], FlagState.UPHELD, by=None)
    projects.set_group_column(loans.project, "region", by=None)
    page = visitor.page
    visitor.sign_in("owner")
    visitor.open("reports/")
    visitor.follow("Add a schedule")
    page.get_by_label("When").fill("every day")
    page.get_by_label("Recipients").fill("audit@example.org, board@example.org")
    page.get_by_role("button", name="Save schedule").click()
    expect(page.get_by_text("is not a cron expression")).to_be_visible()
    page.get_by_label("When").fill("@daily")
    visitor.check()
    visitor.press("Save schedule")

    clock.advance(days=1)
    catch_up()
    smtp.refusing = {"board@example.org"}
    mail.send_due()
    visitor.sign_in("owner")
    visitor.open("reports/")
    expect(page.get_by_role("row", name="10 March 2031")).to_contain_text("Retrying")
    visitor.check()
    visitor.follow("10 March 2031")
    expect(page.get_by_text("20 decisions were submitted")).to_be_visible()
    expect(page.get_by_text("Mailbox is busy")).to_be_visible()
    visitor.check()
    page.set_viewport_size({"width": 390, "height": 800})
    visitor.check()

    smtp.refusing = set()
    visitor.press("Send now")
    mail.send_due()
    assert [message["To"] for message in smtp.messages] == ["audit@example.org", "board@example.org"]
    visitor.follow(str(loans.flags[0].id))
    assert "/flags/" in page.url
