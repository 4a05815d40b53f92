from triangle_app.corpora.selectors import corpus_named, current_revisions


def stored(field="text", corpus="c"):
    return dict(current_revisions(corpus_named(corpus)).values_list("article_id", field))


def revision(article_id, corpus="c"):
    return current_revisions(corpus_named(corpus)).get(article_id=article_id)
