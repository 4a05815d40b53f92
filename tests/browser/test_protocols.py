"""Each protocol from its form to its results, and the pages around a study."""

import pytest
from playwright.sync_api import expect

from tests.support.browser import NARROW, check_page, press_when_ready


@pytest.fixture
def design(site, page, news_file):
    site.json("corpus", "import", "news", news_file)
    site.json("model", "train", "news", "lda", "--kind", "lda", "--topics", "3,8")
    site.sign_up(page)

    def create(protocol, *ticks):
        page.goto(f"{site.url}/studies/new/")
        page.fill("[name=name]", protocol)
        page.get_by_text("More options").click()
        page.check(f"[name=protocol][value={protocol}]")
        page.fill("[name=evaluators]", "2")
        page.fill("[name=questions]", "2")
        for label in ticks:
            page.get_by_label(label).check()
        page.get_by_role("button", name="Launch at once").click()
        page.wait_for_url("**/links/")
        return page.url.replace("links/", "results/"), page.locator(".link-cell code").all_inner_texts()

    return create


def start(page, link):
    page.goto(link)
    page.get_by_role("button", name="I agree").click()


def at_question(page, number):
    expect(page.get_by_text(f"Question {number} of")).to_be_visible()
    page.wait_for_load_state()


def test_odd_one_out(page, design):
    results, links = design("odd-one-out")
    for link in links:
        start(page, link)
        for number in (1, 2):
            at_question(page, number)
            if (link, number) == (links[0], 1):
                check_page(page, "question-odd-one-out")
            texts = page.locator(".text .prose").all_inner_texts()
            press_when_ready(page, str([texts.count(text) for text in texts].index(1) + 1))
        expect(page.get_by_role("heading", name="Thank you")).to_be_visible()
    page.goto(results)
    expect(page.locator("main")).to_contain_text("2 of 2", timeout=60_000)
    check_page(page, "protocol-odd-one-out-results")

    results, links = design("odd-of-three", "Show the texts one at a time")
    page.set_viewport_size(NARROW)
    start(page, links[0])
    for _ in range(3):
        expect(page.locator(".text")).to_have_count(1)
        with page.expect_navigation():
            page.get_by_role("link", name="Next").click()
    check_page(page, "question-one-at-a-time")
    page.locator("[name=choice]").first.click()
    at_question(page, 2)
    page.goto(results)
    expect(page.locator("main")).to_contain_text("lda-8", timeout=60_000)
    check_page(page, "protocol-odd-of-three-results")


def test_rating_by_keyboard_by_touch_and_without_javascript(browser, site, page, design):
    results, links = design("rating")
    phone = browser.new_page(viewport=NARROW, has_touch=True)
    start(phone, links[0])
    for number in (1, 2):
        at_question(phone, number)
        numbers, sliders = phone.locator("[name=choice]").all(), phone.get_by_role("slider").all()
        assert [field.input_value() for field in numbers] == [""] * 6
        for slider in sliders[1:3]:
            slider.tap()
        assert 45 <= int(numbers[1].input_value()) <= 55
        if number == 1:
            check_page(phone, "question-rating")
        reference, *texts = phone.locator(".text .prose").all_inner_texts()
        for slider, text, key in zip(sliders, texts, ["Home", "ArrowLeft", "PageDown"] * 2, strict=True):
            slider.press("End" if text == reference else key)
        phone.get_by_role("button", name="Save and go on").click()
    expect(phone.get_by_role("heading", name="Thank you")).to_be_visible()

    plain = browser.new_page(java_script_enabled=False)
    start(plain, links[1])
    for number in (1, 2):
        at_question(plain, number)
        reference, *texts = plain.locator(".text .prose").all_inner_texts()
        for place, field in enumerate(plain.locator("[name=choice]").all()):
            field.fill("100" if texts[place] == reference else str(10 * place))
        plain.get_by_role("button", name="Save and go on").click()
    expect(plain.get_by_role("heading", name="Thank you")).to_be_visible()
    assert site.json("study", "results", "rating")["evaluators"] == 2
    page.goto(results)
    expect(page.locator("main")).to_contain_text("derived", timeout=60_000)
    check_page(page, "protocol-rating-results")


def test_the_pages_around_a_study_pass_their_checks(site, page, design):
    _, links = design("triplet")
    site.json("study", "close", "triplet")
    page.goto(links[0])
    check_page(page, "closed")
    page.goto(f"{site.url}/people/")
    page.get_by_role("button", name="Password link").click()
    check_page(page, "password-link")
    paths = ["preview/?position=1", "links/", "wording/", "manage/", "manage/delete/"]
    paths = [f"/studies/1/{path}" for path in paths] + ["/studies/", "/studies/import/", "/studies/evaluators/1/"]
    paths += ["/corpora/", "/corpora/1/delete/", "/corpora/articles/1/edit/"]
    for path in [*paths, "/", "/people/", "/password/", "/jobs/", "/jobs/1/", "/backups/", "/login/", "/nowhere/"]:
        page.goto(site.url + path)
        check_page(page, "page" + path.partition("?")[0].rstrip("/").replace("/", "-"))


def test_a_second_tap_or_key_press_does_not_answer_the_next_question(browser, design):
    _, links = design("triplet")
    phone = browser.new_page(viewport=NARROW, has_touch=True)
    start(phone, links[0])
    at_question(phone, 1)
    # Hold the question in its first moment, however slow this machine is.
    phone.evaluate("""() => {
        const choices = document.querySelector(".choices");
        choices.replaceWith(choices.cloneNode(true));
        document.getAnimations().forEach(animation => animation.pause());
    }""")
    box = phone.locator("[name=choice]").first.bounding_box()
    phone.touchscreen.tap(box["x"] + 10, box["y"] + 10)
    phone.keyboard.press("a")
    phone.wait_for_timeout(500)
    at_question(phone, 1)
    press_when_ready(phone, "a")
    at_question(phone, 2)


def test_the_pages_that_ask_or_refuse_pass_their_checks(site, page, tmp_path):
    site.sign_up(page)
    page.goto(f"{site.url}/studies/new/")
    check_page(page, "no-corpus")
    (file := tmp_path / "dates.csv").write_text("text,published\nRain fell all day.,03/04/2024\n")
    page.goto(f"{site.url}/corpora/upload/")
    page.fill("[name=name]", "dated")
    page.set_input_files("[name=file]", file)
    page.get_by_role("button", name="Import").click()
    page.locator("[name=answer][value=day-first]").check()
    check_page(page, "file-question")
    page.get_by_role("button", name="Read it this way").click()
    page.get_by_role("link", name="See the result").click()
    expect(page.locator(".hit")).to_contain_text("3 Apr 2024")

    page.get_by_role("button", name="Sign out").click()
    for _ in range(5):
        page.fill("[name=username]", "ada")
        page.fill("[name=password]", "wrong")
        with page.expect_navigation():
            page.get_by_role("button", name="Sign in").click()
    expect(page.get_by_role("heading", name="Too many attempts")).to_be_visible()
    check_page(page, "locked")
