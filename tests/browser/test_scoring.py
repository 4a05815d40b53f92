import json

from playwright.sync_api import expect

from tests.support.browser import check_page
from tests.support.outputs import system_outputs


def upload(page, name, rows):
    lines = "".join(json.dumps(row) + "\n" for row in rows).encode()
    page.set_input_files("[name=file]", {"name": name, "mimeType": "text/plain", "buffer": lines})


def test_scoring_texts_and_files_and_putting_the_metrics_on_trial(site, page):
    site.sign_up(page)
    page.goto(f"{site.url}/scoring/")
    page.get_by_label("Summary").fill("Prices fell on Monday. The corner shop opened late.")
    page.get_by_label("Reference").fill("The shop opened. Prices fell sharply.\n---\nانخفضت الأسعار")
    page.get_by_role("button", name="Score").click()
    expect(page.locator("mark").first).to_have_text("Prices fell")
    check_page(page, "scoring-pasted")

    page.get_by_role("link", name="Summaries").click()
    upload(page, "summaries.jsonl", system_outputs())
    page.get_by_role("button", name="Score").click()
    page.get_by_text("close is ahead of every other system").wait_for()
    check_page(page, "scoring-report")

    page.get_by_role("link", name="Keyphrases").click()
    upload(page, "keyphrases.jsonl", system_outputs(20, keyphrases=True))
    page.get_by_role("button", name="Score").click()
    page.get_by_role("heading", name="Factor loadings").wait_for()
    check_page(page, "scoring-keyphrase-report")
    page.get_by_role("link", name="Row 2", exact=True).click()
    check_page(page, "scoring-keyphrase-item")
    page.get_by_role("link", name="Scored files").click()
    check_page(page, "scoring-files")

    page.get_by_role("link", name="Test the metrics").click()
    check_page(page, "scoring-trial")
    page.get_by_label("Name of the study").fill("summaries")
    upload(page, "summaries.jsonl", system_outputs())
    page.get_by_role("button", name="Create the study").click()
    page.get_by_text("has 12 questions for 10 evaluators").wait_for()
