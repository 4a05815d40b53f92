"""From the home page to a verdict on today's links, by pages alone."""

import re

from playwright.sync_api import expect

from tests.support import news
from tests.support.browser import NARROW, WIDE, check_page

LONG = 120_000


def press(page, name, role="button"):
    page.get_by_role(role, name=name, exact=True).click()


def checked(page, name, size):
    """Go on at this size, so that the path itself is walked both wide and narrow."""
    check_page(page, name)
    page.set_viewport_size(size)


def unrelated_lists(path):
    """Neighbouring articles are about different subjects, so any model should beat these."""
    ids = [article["id"] for article in news.articles()]
    rows = [",".join(ids[(row + step) % len(ids)] for step in range(4)) for row in range(len(ids))]
    path.write_text("\n".join(["id,rec_1,rec_2,rec_3", *rows]))
    return path


def choose_by_shared_words(browser, link, size):
    page = browser.new_page(viewport=size, java_script_enabled=False)
    page.goto(link)
    page.get_by_role("button", name="I agree").click()
    while page.locator("[name=choice]").count():
        anchor, a, b = (set(text.split()) for text in page.locator(".text").all_text_contents())
        with page.expect_navigation():
            page.locator(f"[name=choice][value={'right' if len(anchor & b) > len(anchor & a) else 'left'}]").click()
    expect(page.get_by_role("heading", name="Thank you")).to_be_visible()
    page.close()


def test_comparing_with_what_i_run_now(site, browser, page, news_file, tmp_path):
    site.sign_up(page)
    page.set_viewport_size(NARROW)
    press(page, "Compare with what I run now", "link")
    checked(page, "guide-articles", NARROW)
    page.set_input_files("[name=file]", news_file)
    press(page, "Import the articles")
    press(page, "Continue", "link")

    checked(page, "guide-lists", NARROW)
    page.set_input_files("[name=file]", unrelated_lists(tmp_path / "lists.csv"))
    press(page, "Import the lists")
    press(page, "Continue", "link")

    expect(page.get_by_role("heading", name="What might beat news-current?")).to_be_visible()
    expect(page.locator("[name=models]:checked")).to_have_count(3)
    checked(page, "guide-challengers", NARROW)
    page.uncheck("[value=news-hybrid]")  # It would download an embedding.
    page.uncheck("[value=news-lda-50]")
    press(page, "Use these")
    press(page, "Continue", "link")

    expect(page.locator(".planner")).to_contain_text("each evaluator needs about 20 minutes", timeout=LONG)
    checked(page, "guide-people", NARROW)
    press(page, "Preview a draft first")
    page.wait_for_url("**/draft/")
    page.get_by_text("Rename or resize").click()
    checked(page, "draft-head-to-head", NARROW)
    press(page, "Launch the study")
    expect(page.locator(".link-cell code")).to_have_count(12)
    press(page, "Manage", "link")
    press(page, "Close the study")
    expect(page.get_by_text("Nobody can start after this.")).to_be_visible()
    page.keyboard.press("Escape")
    checked(page, "manage", WIDE)

    # Again on a wide screen, now with nothing to upload or train.
    page.goto(site.url)
    checked(page, "home", WIDE)
    press(page, "Compare with what I run now", "link")
    press(page, "news", "link")
    press(page, "The lists in news-current", "link")
    page.uncheck("[value=news-hybrid]")
    page.uncheck("[value=news-lda-50]")
    press(page, "Use these")
    page.fill("[name=people]", "2")
    page.fill("[name=minutes]", "5")
    press(page, "Get the links")
    expect(page.locator(".link-cell code")).to_have_count(2, timeout=LONG)
    for link, size in zip(page.locator(".link-cell code").all_inner_texts(), (WIDE, NARROW), strict=True):
        choose_by_shared_words(browser, link, size)
    press(page, "Results", "link")
    expect(page.locator("#verdict")).to_contain_text(re.compile("news-tfidf beats what you run now"), timeout=LONG)
