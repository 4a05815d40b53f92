from tests.support.browser import check_page


def test_a_researcher_trains_models_and_looks_inside_them(site, page, news_file):
    site.json("corpus", "import", "news", news_file)
    site.sign_up(page, role="researcher")
    page.goto(f"{site.url}/models/import/")
    check_page(page, "models-upload")
    page.goto(f"{site.url}/models/")
    page.get_by_role("link", name="Train a few").click()
    check_page(page, "models-train")

    topics = page.get_by_label("Topics or dimensions")
    page.check("[name=kind][value=tfidf]")
    assert topics.is_hidden()
    page.check("[name=kind][value=hybrid]")
    page.get_by_text("More settings").click()
    assert page.get_by_label("Embedding service").is_visible() and page.get_by_label("Published word").is_hidden()
    check_page(page, "models-train-hybrid")
    page.check("[name=kind][value=lda]")
    page.get_by_label("Name", exact=True).fill("lda")
    topics.fill("4,6")
    page.get_by_role("button", name="Train", exact=True).click()
    page.get_by_role("link", name="See the result").click()
    check_page(page, "models-list")

    for link, name in (("lda-6", "model"), ("Topics", "topics"), ("Topic 1", "topic"), ("Map", "map")):
        page.get_by_role("link", name=link, exact=True).click()
        page.wait_for_load_state()
        check_page(page, f"models-{name}")

    page.get_by_role("link", name="Articles of region 1").click()
    page.locator(".headlines a").first.click()
    page.wait_for_selector(".prose mark")
    check_page(page, "models-article")
    page.get_by_role("link", name="Why?").first.click()
    page.get_by_role("heading", name="Why these two are close").wait_for()
    check_page(page, "models-why")

    page.get_by_label("Another's").fill("goal")
    page.wait_for_selector("#headlines option", state="attached")

    page.get_by_role("link", name="Overview").click()
    page.get_by_role("link", name="Retrain…").click()
    page.wait_for_load_state()
    check_page(page, "models-retrain")
    page.get_by_role("link", name="lda-6").click()
    page.get_by_role("link", name="Delete…").click()
    page.wait_for_load_state()
    check_page(page, "models-delete")
    page.get_by_role("button", name="Delete the model").click()
    page.get_by_text("Deleted the model “lda-6”.").wait_for()
