"""What only a browser can show of the questionnaire: what fits, which side is which, and what a finger does."""

from playwright.sync_api import expect

from tests.support import news
from tests.support.browser import NARROW, check_page, press_when_ready

LAPTOP = {"width": 1366, "height": 900}


def begin(site, page, name, *options):
    site.json("study", "create", name, "--corpus", "news", "--models", "lda-3,lda-8", "--evaluators", 1, *options)
    page.goto(site.json("study", "links", name)["links"][0]["url"])
    page.get_by_role("button", name="I agree").click()
    expect(page.get_by_text("Question 1 of")).to_be_visible()
    page.wait_for_load_state()


def drag(page, start, end):
    touch = page.context.new_cdp_session(page)
    for step in range(11):
        x, y = (first + (last - first) * step / 10 for first, last in zip(start, end, strict=True))
        touch.send(
            "Input.dispatchTouchEvent",
            {"type": "touchMove" if step else "touchStart", "touchPoints": [{"x": x, "y": y}]},
        )
    touch.send("Input.dispatchTouchEvent", {"type": "touchEnd", "touchPoints": []})


def test_leads_fit_the_screen_sides_are_as_seen_and_a_scroll_changes_no_rating(site, browser, page, tmp_path):
    # Headlines of a hundred characters, and leads that use all of their length.
    rows = [
        row | {"title": row["text"][:100], "text": (row["text"].replace(".", ",") + " ") * 4} for row in news.articles()
    ]
    site.json("corpus", "import", "news", news.write_jsonl(tmp_path / "long.jsonl", rows))
    site.json("model", "train", "news", "lda", "--kind", "lda", "--topics", "3,8")

    begin(site, page, "links", "--design", "head-to-head")
    for size, screens in ((LAPTOP, 1), (NARROW, 2)):
        page.set_viewport_size(size)
        assert page.evaluate("document.documentElement.scrollHeight") <= screens * size["height"]
    check_page(page, "question-head-to-head")
    expect(page.locator(".prose").first).to_be_hidden()
    page.get_by_text("Read the whole article").first.click()
    expect(page.locator(".prose").first).to_be_visible()
    press_when_ready(page, "n")
    expect(page.get_by_text("Question 2 of")).to_be_visible()

    site.json("study", "wording", "links", "--set", "language", "ar")
    page.reload()
    for part in ("[name=choice][value={}]", "#text-{}"):
        assert (
            page.locator(part.format("left")).bounding_box()["x"]
            < page.locator(part.format("right")).bounding_box()["x"]
        )
    check_page(page, "question-right-to-left")

    phone = browser.new_page(viewport=NARROW, has_touch=True, is_mobile=True)
    begin(site, phone, "rated", "--protocol", "rating")
    for place, typed in ((1, "10"), (2, "")):
        number, slider = phone.locator("[name=choice]").nth(place), phone.get_by_role("slider").nth(place)
        number.fill(typed)
        slider.evaluate("slider => slider.scrollIntoView({block: 'center'})")
        box, scrolled = slider.bounding_box(), phone.evaluate("scrollY")
        x, y = box["x"] + 0.9 * box["width"], box["y"] + box["height"] / 2
        drag(phone, (x, y), (x, y - 150))
        assert (number.input_value(), phone.evaluate("scrollY") > scrolled) == (typed, True)
    phone.wait_for_timeout(300)  # The scroll has momentum.
    slider.evaluate("slider => slider.scrollIntoView({block: 'center'})")
    box = slider.bounding_box()
    drag(phone, (x, y := box["y"] + box["height"] / 2), (box["x"] + 0.25 * box["width"], y))
    assert 10 < int(number.input_value()) < 35
