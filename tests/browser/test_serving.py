import json
from urllib.request import Request, urlopen

from playwright.sync_api import expect

from tests.support import news
from tests.support.browser import check_page


def test_a_model_is_promoted_given_rules_and_served(site, page, news_file):
    site.json("corpus", "import", "news", news_file)
    site.json("model", "train", "news", "lda", "--kind", "lda", "--topics", "3,8")
    site.json("serving", "promote", "lda-3", "--note", "Until the study is in.")
    site.sign_up(page)

    page.goto(f"{site.url}/serving/")
    check_page(page, "serving-list")
    page.get_by_role("link", name="news").click()
    page.get_by_role("button", name="Promote").click()
    check_page(page, "serving-promote")
    page.get_by_role("button", name="Make it live").click()
    expect(page.get_by_role("button", name="Roll back to lda-3")).to_be_visible()
    check_page(page, "serving-corpus")

    page.get_by_role("link", name="Edit the rules").click()
    expect(page.locator("#preview")).to_contain_text("120 of 120", timeout=30_000)
    page.get_by_label("Only these categories").fill("sport\narts")
    expect(page.locator("#preview")).to_contain_text("40 of 120", timeout=30_000)
    check_page(page, "serving-rules")
    page.get_by_role("button", name="Save the rules").click()
    expect(page.get_by_text("Only the categories sport, arts.")).to_be_visible()

    page.get_by_role("link", name="Try it").click()
    page.get_by_label("Article id").fill(news.articles()[0]["title"])
    expect(page.locator("#headlines option[value=n0-000]")).to_be_attached(timeout=30_000)
    page.get_by_label("Article id").fill("n0-000")
    page.get_by_role("button", name="Recommend").click()
    expect(page.get_by_text("Shared words")).to_have_count(10)
    page.get_by_role("button", name="Pin under this story").last.click()
    expect(page.locator(".ranked li").first).to_contain_text("Pinned", timeout=30_000)
    check_page(page, "serving-try")
    page.get_by_role("button", name="Unpin").click()
    page.get_by_role("link", name="Export").click()
    check_page(page, "serving-export")

    page.goto(f"{site.url}/serving/feeds/")
    page.get_by_label("Address of an RSS").fill(f"{site.url}/healthz")
    page.get_by_role("button", name="Add the feed").click()
    expect(page.get_by_role("button", name="Poll now")).to_be_visible()
    check_page(page, "serving-feeds")

    page.get_by_role("link", name="Tokens").click()
    page.get_by_label("Name").fill("newsroom")
    page.get_by_label("It may also make changes").check()
    page.get_by_role("button", name="Make the token").click()
    check_page(page, "serving-tokens")
    headers = {"Authorization": f"Bearer {page.locator('#secret').inner_text()}"}

    page.get_by_role("link", name="API", exact=True).click()
    page.get_by_text("From the live model").wait_for()
    check_page(page, "serving-api")
    page.get_by_text("From the live model").click()
    expect(page.get_by_text("The id of the article that is being read.")).to_be_visible()

    def call(method, path, body=None):
        request = Request(f"{site.url}/api/corpora/news/{path}", body, headers, method=method)
        with urlopen(request) as response:
            return json.load(response)

    def nearest_from_every_process():
        return {call("GET", "recommendations?article=n0-000")["recommendations"][0]["id"] for _ in range(20)}

    before, first = nearest_from_every_process(), news.articles()[0]
    call("POST", "articles", json.dumps([first | {"id": "new", "text": first["text"] + " Update."}]).encode())
    assert nearest_from_every_process() == {"new"}
    call("DELETE", "articles/new")
    assert nearest_from_every_process() == before

    page.get_by_role("link", name="Tokens").click()
    page.get_by_role("button", name="Revoke", exact=True).click()
    page.get_by_role("button", name="Yes, revoke").click()
    expect(page.get_by_text("no longer works")).to_be_visible()
