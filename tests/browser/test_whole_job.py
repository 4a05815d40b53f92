"""The published study from the first start to the verdict, by pages alone."""

import re
from statistics import fmean, variance

import numpy as np
import pytest
from playwright.sync_api import expect
from scipy import stats
from scipy.special import rel_entr
from selectolax.lexbor import LexborHTMLParser

from tests.support.browser import NARROW, WIDE, check_page, press_when_ready
from tests.support.evaluators import choices, fetch, has_question, hidden_fields
from tests.support.installation import create_account

MODELS = ["lda-30", "lda-50", "lda-75"]
LONG = 120_000
PARTS = [".text h3", ".text .prose"]


def upload_and_train(page, file):
    page.get_by_role("link", name="Upload a corpus").click()
    check_page(page, "upload")
    page.fill("[name=name]", "news")
    page.set_input_files("[name=file]", file)
    page.get_by_role("button", name="Import").click()
    expect(page.get_by_text("Added 120 articles")).to_be_visible(timeout=LONG)
    check_page(page, "import-report")
    page.get_by_role("link", name="See the result").click()
    page.get_by_label("Search", exact=True).fill("referee")
    page.get_by_role("button", name="Search").click()
    expect(page.locator("mark").first).to_have_text(re.compile("referee", re.IGNORECASE))
    check_page(page, "corpus")
    corpus = page.url
    page.locator(".hit a").first.click()
    check_page(page, "article")
    page.goto(corpus)
    page.get_by_role("link", name="Train models").click()
    page.fill(".training [name=name]", "lda")
    page.fill(".training [name=topics]", "30,50,75")
    page.get_by_role("button", name="Train", exact=True).click()
    expect(page.get_by_role("link", name="See the result")).to_be_visible(timeout=LONG)
    page.goto(corpus)


def design_and_launch(page):
    page.get_by_role("link", name="New study").click()
    expect(page.locator(".planner")).to_contain_text("These models share", timeout=LONG)
    check_page(page, "new-study")
    page.fill("[name=name]", "first")
    page.check("[name=design][value=graded]")
    expect(page.locator(".planner")).to_contain_text("These models differ on", timeout=LONG)
    expect(page.locator("[name=baseline]")).to_be_hidden()
    page.get_by_text("More options").click()
    page.check("[name=rule][value=sequential]")
    page.check("[name=close_when_decided]")
    page.check("[name=rule][value=fixed]")
    check_page(page, "new-study-unfolded")
    page.get_by_role("button", name="Preview a draft").click()
    page.wait_for_url("**/draft/")
    check_page(page, "draft")
    before = page.locator("#question-3 h3").all_inner_texts()
    page.get_by_role("button", name="Replace question 3", exact=True).click()
    page.wait_for_url("**/draft/?page=1#question-3")
    assert page.locator("#question-3 h3").all_inner_texts() != before
    page.get_by_role("button", name="Launch the study").click()
    check_page(page, "links")
    return page.locator(".link-cell code").all_inner_texts()


def choose(titles, texts, turn):
    """Mostly the side that shares more words with the anchor. Also the titles: anchor, chosen, other."""
    anchor, *candidates = (set(text.split()) for text in texts)
    side = int(len(anchor & candidates[1]) > len(anchor & candidates[0])) ^ (turn % 7 == 0)
    return side, (titles[0], titles[1 + side], titles[2 - side])


def take_part_without_a_browser(link, person):
    html, made = fetch(link, {"start": "yes"}), []
    while has_question(html):
        titles, texts = (
            [node.text(separator=" ").strip() for node in LexborHTMLParser(html).css(part)] for part in PARTS
        )
        side, choice = choose(titles, texts, len(made) + 1 + person)
        html = fetch(link, hidden_fields(html) | {"choice": choices(html)[side]})
        made.append(choice)
    return made


def take_part(browser, link, person):
    """The first four each answer in their own way: by letter, without JavaScript, by double click and by number."""
    if person > 3:
        return take_part_without_a_browser(link, person)
    page = browser.new_page(viewport=NARROW if person % 2 else WIDE, java_script_enabled=person != 1)
    page.goto(link)
    if person == 0:
        check_page(page, "welcome")
    page.get_by_role("button", name="I agree").click()
    made = []
    for number in range(1, 17):
        expect(page.locator("#counter")).to_have_text(f"Question {number} of 16")
        page.wait_for_load_state()
        if (person, number) == (0, 1):
            check_page(page, "question")
        if number == 8:
            page.goto(link)  # Leaving and coming back.
        side, choice = choose(*(page.locator(part).all_inner_texts() for part in PARTS), number + person)
        if person == 1:
            page.locator("[name=choice]").nth(side).click()
        elif person == 2:
            page.locator("[name=choice]").nth(side).dblclick()
        else:
            press_when_ready(page, "ab12"[side + person % 2 * 2])
        made.append(choice)
    expect(page.get_by_role("heading", name="Thank you")).to_be_visible()
    if person == 0:
        check_page(page, "thanks")
    page.close()
    return made


def cells(page, section, model):
    return page.locator(f"#{section} tbody tr", has_text=model).last.locator("td").all_inner_texts()


def number_in(text):
    return float(re.search(r"[\d.]+", text)[0])


def test_the_whole_job(site, browser, page, news_file, tmp_path):
    first_link = re.search(r"http://\S+/invite/\S+", site.log.read_text())[0]
    page.goto(first_link)
    check_page(page, "first-admin")
    create_account(page, "ada")
    check_page(page, "home-empty")
    upload_and_train(page, news_file)
    links = design_and_launch(page)

    page.get_by_role("link", name="Results").click()
    answers = [take_part(browser, link, person) for person, link in enumerate(links)]
    expect(page.locator("#progress")).to_contain_text("160 of the 160", timeout=LONG)
    expect(page.locator("#verdict")).not_to_contain_text("still collecting")
    check_page(page, "dashboard")

    results = site.json("study", "results", "first")
    ids = {found["title"]: found["id"] for found in site.json("corpus", "search", "news", "-n", 200)["articles"]}
    means = {}
    for model, figures in zip(MODELS, results["models"], strict=True):
        site.json("model", "export", model, tmp_path / "model.npz")
        exported = np.load(tmp_path / "model.npz")
        topics = dict(zip(exported["ids"], exported["vectors"].astype(float), strict=True))

        def kl(anchor, candidate, topics=topics):
            return rel_entr(topics[ids[anchor]], topics[ids[candidate]]).sum()

        each = [fmean(kl(anchor, chosen) < kl(anchor, other) for anchor, chosen, other in own) for own in answers]
        means[model] = fmean(each)
        chi2 = 4 * 160 * (means[model] - 0.5) ** 2
        assert list(figures["per_evaluator"].values()) == pytest.approx(each)
        assert figures["p_pooled"] == pytest.approx(stats.chi2.sf(chi2, 1))
        assert number_in(cells(page, "agreement", model)[0]) == pytest.approx(100 * means[model], abs=0.06)
        shown = [number_in(cell) for cell in cells(page, "published", model)[:3]]
        assert shown == pytest.approx([100 * means[model], variance(each), chi2], rel=0.01, abs=0.0001)
    expect(page.locator("#verdict .headline")).to_contain_text(max(means, key=means.get))

    with page.expect_download() as download:
        page.get_by_role("link", name="Every answer").click()
    assert len(download.value.path().read_text().splitlines()) == 161
