import json

import pytest

from evaluation.errors import Refusal
from tests.support import news
from tests.support.api import Caller
from triangle_app.jobs.services import retry_job
from triangle_app.spaces.lists import stored_lists
from triangle_app.spaces.models import Space

LISTS = {"101": ["103", "102", "110"], "102": ["101"]}
URL = "https://www.example.org/news/story-{}/"


@pytest.fixture
def numbered(triangle, tmp_path):
    """Articles 101 to 120, whose ids would pass for coordinates."""
    rows = [row | {"id": 101 + n, "url": URL.format(101 + n)} for n, row in enumerate(news.articles(20))]
    triangle("corpus", "import", "site", news.write_jsonl(tmp_path / "site.jsonl", rows))


@pytest.fixture
def load(triangle, numbered, tmp_path):
    def run(name, content, *options):
        (tmp_path / name).write_text(content if isinstance(content, str) else json.dumps(content))
        return triangle("model", "import", "site", "now", tmp_path / name, *options)

    return run


LAYOUTS = {
    "long.csv": "article,recommended\n101,103\n102,101\n101,102\n101,110\n",
    "ranked.csv": "Source ID;Target ID;Rank\n101;110;10\n101;103;1\n101;102;2\n102;101;1\n",
    "scored.csv": 'item_id,rec_id,score\n101,110,0.1\n101,103,"0,9"\n101,102,0.5\n102,101,1\n',
    "exported.csv": "article,rank,recommendation,distance\n101,1,103,9\n101,2,102,1\n101,3,110,2\n102,1,101,1\n",
    "wide.csv": "id,rec_1,score_1,rec_10,rec_2\n101,103,104,110,102\n102,101,105,,\n",
    "pandas.csv": ",id,rec_1,rec_2,rec_3\n0,101,103,102.0,110.0\n1,102,101,NA,\n",
    "headerless.csv": "101,103,102,110\n102,101,,\n",
    "cell.csv": "id,related\n101,\"['103', '102', '110']\"\n102,101\n",
    "spaced.csv": "id,related\n101,103 102 110\n102,101\n",
    "untidy.csv": "article,recommended\n101,101\n101,103\n101,103\n101,102\n101,110\n102,101\n",
    "urls.csv": f"url,link 1,link 2,link 3\n{URL.format(101)},/news/story-103,http://example.org/news/story-102?utm_source=x,110\n102,101,,\n",
    "named-score.csv": "article,recommended,similarity_score\n101,110,0.1\n101,103,0.9\n101,102,0.5\n102,101,1\n",
    "siblings.csv": "id,rec,rec.1,rec.2\n101,103,102,110\n102,101,,\n",
    "from-r.csv": "article,recommended,rank\n101,110,NA\n101,102,2\n101,103,1\n102,101,1\n102,<NA>,NA\n",
    "ranks.csv": "id,rank_1,rank_2,rank_3\n101,103,102,110\n102,101,,\n",
    "ordinals.csv": "id,first,second,third\n101,103,102,110\n102,101,,\n",
    "tuples.csv": "id,recs\n101,\"[(103, 0.9), ('102', 0.5), (110, 0.1)]\"\n102,101\n",
    "scores.json": {"101": {"110": 0.1, "103": 0.9, "102": 0.5}, "102": {"101": 1}},
    "keyed.json": {"101": [103, [102, 0.5], {"id": "110"}], "102": ["101"]},
    "objects.json": [{"id": key, "recommendations": [{"id": link} for link in links]} for key, links in LISTS.items()],
    "batch.jsonl": "".join(
        json.dumps({"input": {"itemId": key}, "output": {"recommendedItems": links}}) + "\n"
        for key, links in LISTS.items()
    ),
}


@pytest.mark.parametrize("name", LAYOUTS)
def test_every_layout_gives_the_same_lists(load, name):
    assert load(name, LAYOUTS[name], "--lists")["unknown"] == 0
    assert stored_lists(Space.objects.get()) == LISTS


def test_coverage_and_unknown_ids_are_reported(load):
    report = load("lists.csv", LAYOUTS["long.csv"] + "101,999\n888,101\n", "--lists")
    assert (report["articles"], report["coverage"], sorted(report["unknown_examples"])) == (2, 0.1, ["888", "999"])
    assert "(10%)" in report["message"] and "“888”" in report["message"]


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("article,recommended\n1,2\n", "links no article of “site” to another"),
        ("article,recommended,rank\n101,102,first\n", "row 2, has “first” as its rank"),
        ("101,103,1\n101,102,2\n", "more than one row for “101”"),
        ("article,other,note\n101,102,x\n", "Which column"),
        ("article,recommended,strength\n101,102,0.1\n101,103,0.9\n", "ranks the links"),
        ("model,article,recommended,rank\nA,101,102,1\nB,101,103,1\n", "several recommenders"),
        ("article,recommended\n,102\n", "names no article"),
    ],
)
def test_a_doubtful_file_is_refused_with_its_cause(load, content, cause):
    with pytest.raises(Refusal, match=cause):
        load("lists.csv", content, "--lists")
    assert not Space.objects.exists()


@pytest.mark.parametrize(
    "content", ["id,rec_1,rec_2\n101,103,102\n102,101,104\n", LAYOUTS["pandas.csv"], LAYOUTS["headerless.csv"]]
)
def test_a_table_of_ids_is_never_read_as_vectors(load, content):
    with pytest.raises(Refusal, match=r"lists and not vectors.*--lists"):
        load("lists.csv", content)


def test_numbers_that_are_no_ids_stay_vectors(load):
    load("vectors.csv", "id,x,y\n101,0.5,102\n102,3,4\n103,1,0\n")
    assert Space.objects.get().is_imported


def test_the_page_for_vectors_offers_to_import_lists(researcher, numbered, run_jobs, tmp_path):
    from triangle_app.corpora.models import Corpus

    (tmp_path / "lists.csv").write_text(LAYOUTS["headerless.csv"])
    with (tmp_path / "lists.csv").open() as file:
        fields = {"corpus": Corpus.objects.get().pk, "name": "now", "distance": "cosine", "file": file}
        researcher.post("/models/import/", fields)
    (job,) = run_jobs()
    page = researcher.get(job.get_absolute_url()).text
    assert "Import it as lists" in page and "--lists" not in page
    retry_job(job, owner=researcher.user, answer="yes")
    assert "has a list for 2 of the articles" in researcher.get(run_jobs()[0].result["url"]).text


def test_the_api_imports_lists(triangle, numbered, run_jobs):
    call = Caller(triangle("token", "create", "cms", "--write")["token"])
    lists = [{"article": int(key), "recommended": links} for key, links in LISTS.items()]
    job = call("POST", "corpora/site/lists", {"name": "now", "lists": lists}, status=202)
    run_jobs()
    assert call("GET", f"jobs/{job['id']}")["state"] == "done"
    assert call("GET", "models/now")["coverage"] == 0.1
    assert stored_lists(Space.objects.get()) == LISTS


def test_lists_are_refused_where_vectors_are_needed_and_can_be_deleted(triangle, load, tmp_path):
    load("long.csv", LAYOUTS["long.csv"], "--lists")
    for command in (
        ["model", "export", "now", tmp_path / "out.npz"],
        ["model", "topics", "now"],
        ["recommend", "now", "101"],
    ):
        with pytest.raises(Refusal):
            triangle(*command)
    triangle("model", "delete", "now")
    assert not Space.objects.exists()


def test_an_article_whose_id_looks_like_a_blank_can_be_a_link(triangle, load, tmp_path):
    triangle("corpus", "import", "site", news.write_jsonl(tmp_path / "more.jsonl", [{"id": "na", "text": "Sodium"}]))
    load("lists.csv", "id,rec_1,rec_2\n101,na,102\n", "--lists")
    assert stored_lists(Space.objects.get()) == {"101": ["na", "102"]}
