from playwright.sync_api import expect

from tests.support.browser import check_page

FIRST = "id,title,text,tags\n1,Budget day,The président’s budget is out.,tax\n2,Cup final,A late goal won it.,\n"
SECOND = "id,title,text\n1,Budget day,The président’s budget is out.\n2,New phone,It folds.\n3,Rain,All day.\n"


def test_an_admin_edits_uploads_again_withdraws_and_restores(site, page, tmp_path):
    (file := tmp_path / "news.csv").write_text(FIRST)
    site.json("corpus", "import", "news", file)
    site.sign_up(page)
    page.goto(f"{site.url}/corpora/1/?q=president's")
    expect(page.get_by_text("1 article found.")).to_be_visible()
    check_page(page, "corpus-search")

    page.get_by_role("link", name="Budget day").click()
    page.get_by_role("link", name="Edit").click()
    page.get_by_label("Text").fill("The chancellor’s budget is out.")
    page.get_by_label("Published").fill("2099-01-01T09:00")
    check_page(page, "corpus-edit")
    page.get_by_role("button", name="Save").click()
    expect(page.get_by_text("under embargo until 1 Jan 2099, 09:00")).to_be_visible()
    article = page.url

    file.write_text(SECOND)
    page.goto(f"{site.url}/corpora/upload/?name=news")
    page.get_by_label("Files").set_input_files(file)
    page.get_by_role("button", name="Import").click()
    page.get_by_label("keep hand edits").check()
    check_page(page, "corpus-preview")
    page.get_by_role("button", name="Continue").click()
    expect(page.get_by_text("Updated: 1.")).to_be_visible(timeout=60_000)

    page.goto(article)
    expect(page.get_by_text("chancellor’s")).to_be_visible()
    page.get_by_text("Withdraw", exact=True).click()
    check_page(page, "corpus-article")
    page.get_by_role("button", name="Yes, withdraw").click()
    page.goto(f"{site.url}/corpora/1/")
    page.get_by_role("link", name="1 more is withdrawn").click()
    check_page(page, "corpus-withdrawn")
    page.get_by_role("button", name="Restore").click()
    expect(page.get_by_text("The article is restored.")).to_be_visible()

    site.json("feed", "add", "news", f"{site.url}/healthz")
    page.goto(f"{site.url}/serving/feeds/")
    check_page(page, "corpus-feeds")
    page.get_by_text("Remove", exact=True).click()
    page.get_by_role("button", name="Yes, remove").click()
    expect(page.get_by_text("No feed is polled.")).to_be_visible()
