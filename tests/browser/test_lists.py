from tests.support import news
from tests.support.browser import check_page


def test_lists_are_uploaded_and_models_scored_on_them(site, page, news_file):
    site.json("corpus", "import", "news", news_file)
    site.json("model", "train", "news", "words", "--kind", "tfidf")
    site.sign_up(page)
    page.goto(f"{site.url}/models/lists/")
    check_page(page, "lists-upload")
    ids = [article["id"] for article in news.articles()]
    rows = "".join(f"{ids[n]},{ids[n - 6]},{ids[n - 12]},gone-{n % 2}\n" for n in range(100))
    page.get_by_label("Name").fill("editors")
    page.set_input_files(
        "[name=file]", {"name": "picks.csv", "mimeType": "text/csv", "buffer": f"id,rec_1,rec_2,rec_3\n{rows}".encode()}
    )
    page.get_by_role("button", name="Upload").click()
    page.get_by_role("link", name="See the result").click()
    page.get_by_text("has a list for 100 of the articles (83%)").wait_for()
    check_page(page, "lists-overview")
    page.get_by_role("button", name="Score them").click()
    page.get_by_text("of the links of editors in its top 5").wait_for()
    check_page(page, "lists-comparison")
