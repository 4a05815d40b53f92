import subprocess
import sys
from pathlib import Path

from playwright.sync_api import expect

from tests.support.browser import check_page

PATIENCE = 90_000


def simulate(site, *arguments):
    command = [sys.executable, "-m", "tests.results.showcase", *arguments]
    subprocess.run(command, env=site.environment, cwd=Path(__file__).parents[2], check=True, capture_output=True)


def open_fresh(page, url):
    page.goto(url)
    expect(page.get_by_text("Up to date")).to_be_visible(timeout=PATIENCE)


def test_a_researcher_reads_the_results_of_every_protocol(site, page):
    site.sign_up(page)
    simulate(site)
    root = f"{site.url}/studies/1/"
    open_fresh(page, f"{root}results/")
    expect(page.locator(".headline")).to_contain_text("So far sharp leads")

    # New results arrive while the reader is half-way down, inside an opened table.
    summary = page.locator("#each-evaluator summary")
    summary.click()
    summary.evaluate("element => element.scrollIntoView({block: 'center'})")
    top = summary.bounding_box()["y"]
    simulate(site, "finish")
    expect(page.locator(".headline")).to_contain_text("sharp wins", timeout=PATIENCE)
    expect(summary).to_be_focused()
    expect(page.locator("#each-evaluator table")).to_be_visible()
    assert abs(summary.bounding_box()["y"] - top) < 3
    for model in site.json("study", "results", "triplets")["models"]:
        expect(page.locator("#agreement tr", has_text=model["name"])).to_contain_text(f"{model['agreement']:.1%}")

    page.get_by_role("link", name="Tune a model").click()
    check_page(page, "results-tune")
    page.get_by_role("button", name="Tune").click()
    page.get_by_role("link", name="See the result").click()
    expect(page.locator("#tuning")).to_contain_text("had not seen", timeout=PATIENCE)
    check_page(page, "results-dashboard")

    page.get_by_role("link", name="Open the report").click()
    check_page(page, "results-report")
    assert page.locator(".verdict").evaluate("card => getComputedStyle(card).borderTopWidth") == "4px"

    open_fresh(page, f"{root}questions/")
    check_page(page, "results-questions")
    page.get_by_role("link", name="Reported as broken").click()
    page.locator(".question a").click()
    expect(page.locator("#live .notice.warning")).to_contain_text("cut short")
    check_page(page, "results-question")

    open_fresh(page, f"{root}evaluators/")
    person = page.locator(".evaluators li").nth(1)
    person.locator("summary").click()
    person.get_by_label("Reason").fill("Knew the models")
    check_page(page, "results-evaluators")
    # An update waits for somebody who is typing, says so, and then keeps what they typed.
    site.json("study", "close", "triplets")
    expect(page.get_by_text("newer results will appear")).to_be_visible(timeout=PATIENCE)
    expect(page.get_by_text("Up to date")).to_be_hidden()
    person.get_by_label("Reason").blur()
    expect(page.locator("h1 .badge")).to_have_text("Closed", timeout=PATIENCE)
    expect(person.get_by_label("Reason")).to_have_value("Knew the models")
    person.get_by_role("button", name="Exclude").click()
    person.get_by_role("button", name="Include").click()
    expect(person.locator("summary")).to_be_visible()

    open_fresh(page, f"{site.url}/studies/5/results/")
    expect(page.locator(".headline")).to_contain_text("beats what you run now")
    check_page(page, "results-head-to-head")
    page.locator(".lost a").first.click()
    check_page(page, "results-head-to-head-question")
    page.route("**/questions/**", lambda route: route.abort())
    expect(page.get_by_text("Up to date")).to_be_hidden(timeout=PATIENCE)
    page.unroute("**/questions/**")

    page.emulate_media(color_scheme="dark")
    for number, name in ((3, "trios"), (4, "ratings"), (2, "pairs")):
        open_fresh(page, f"{site.url}/studies/{number}/questions/")
        expect(page.locator(".question")).to_have_count(16)
        open_fresh(page, f"{site.url}/studies/{number}/results/")
        expect(page.locator(".chart svg").first).to_be_visible()
        if name != "trios":  # Its page has nothing that the triplets' lacks.
            check_page(page, f"results-{name}")
    page.get_by_role("button", name="Use as the near-duplicate rule").first.click()
    expect(page.locator(".notice.success")).to_contain_text("near-duplicates")
