from triangle_app.results.services import refresh_snapshot
from triangle_app.studies.selectors import study_named


def test_the_demo_labels_derived_choices_and_invents_no_answers(triangle, researcher, monkeypatch):
    assert "Load the demo" in researcher.get("/").text
    assert triangle("demo") == triangle("demo")
    to_answer, scored = study_named("demo-try-it"), study_named("demo-published-ratings")
    assert (to_answer.state, to_answer.answers.count(), to_answer.corpus.article_count) == ("open", 0, 350)
    assert [person.name for person in scored.evaluators.all()] == ["Published mean ratings"]
    assert "Nobody was asked these triplets" in researcher.get(scored.get_absolute_url(), follow=True).text
    agreement = {model["name"]: model["agreement"] for model in triangle("study", "results", scored.name)["models"]}
    assert agreement["demo-tfidf"] > 0.7
    assert to_answer.design == "head-to-head"

    monkeypatch.setattr("triangle_app.results.chart_rendering.inline_svgs", lambda charts: {})
    refresh_snapshot(scored)
    page = researcher.get(scored.get_absolute_url(), follow=True).text
    assert page.index("People rated demo-tfidf&#x27;s first pick highest") < page.index("Verdict")
