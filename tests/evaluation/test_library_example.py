import re
from pathlib import Path

from tests.support import news


def test_the_example_in_the_docs_finds_the_model_that_its_evaluators_follow():
    page = (Path(__file__).parents[2] / "docs" / "library.md").read_text()
    scope = {"articles": [article["text"] for article in news.articles(300)]}
    exec(re.search(r"```python\n(.*?)```", page, re.DOTALL)[1], scope)
    assert scope["results"].verdict.winner == "tfidf"
