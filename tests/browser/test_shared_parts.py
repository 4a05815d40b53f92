"""What every page shares, on a slow connection that then goes."""

import re

from playwright.sync_api import expect

from tests.support.browser import NARROW, check_page


def test_double_clicks_confirmations_questions_and_a_lost_connection(site, page, tmp_path):
    site.sign_up(page)
    network = page.context.new_cdp_session(page)
    network.send("Network.enable")

    def connect(latency=0, offline=False):
        conditions = {"offline": offline, "latency": latency, "downloadThroughput": -1, "uploadThroughput": -1}
        network.send("Network.emulateNetworkConditions", conditions)

    page.goto(f"{site.url}/people/")
    connect(latency=300)
    page.get_by_role("button", name="Make a link").evaluate(
        "button => { button.click(); setTimeout(() => button.click(), 150) }"
    )
    link = page.locator(".notice code").inner_text()
    connect()
    page.reload()
    expect(page.locator(".notice code")).to_have_text(link)
    expect(page.get_by_role("button", name="Revoke")).to_have_count(1)
    check_page(page, "people")
    page.set_viewport_size(NARROW)
    page.get_by_role("button", name="Suspend").scroll_into_view_if_needed()
    assert page.locator(".table").evaluate("box => box.scrollWidth <= box.clientWidth")

    page.get_by_role("button", name="Revoke").click()
    check_page(page, "people-confirm")
    page.get_by_role("button", name="No, go back").click()
    page.get_by_role("button", name="Revoke").click()
    page.get_by_role("button", name="Yes, revoke").click()
    expect(page.get_by_text("That link no longer works.")).to_be_visible()

    site.shell("from triangle_app.jobs.services import enqueue; enqueue('site.backup', 'Later', {}, delay=3600)")
    page.goto(f"{site.url}/jobs/")
    page.get_by_role("link", name="Later").click()
    page.wait_for_url(re.compile(r"/jobs/\d+/"))
    connect(offline=True)
    expect(page.get_by_text("The server cannot be reached")).to_be_visible(timeout=30_000)
    check_page(page, "job-offline")
    connect()
    expect(page.get_by_text("The server cannot be reached")).to_be_hidden(timeout=30_000)
    page.get_by_role("button", name="Cancel").click()

    (rows := tmp_path / "rows.csv").write_text("ours,theirs,references\nthe cat sat,a cat,the cat\n")
    page.goto(f"{site.url}/scoring/")
    page.set_input_files("[name=file]", rows)
    page.locator("main button.primary").click()
    expect(page.get_by_text("Has a question")).to_be_visible(timeout=60_000)
    check_page(page, "job-question")
    page.goto(f"{site.url}/jobs/")
    check_page(page, "jobs")
    page.set_viewport_size(NARROW)
    assert page.locator(".table").evaluate("box => box.scrollWidth <= box.clientWidth")
