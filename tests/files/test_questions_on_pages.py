import pytest
from django.core.files.uploadedfile import SimpleUploadedFile

from triangle_app.corpora.exporting import articles_of
from triangle_app.corpora.models import Corpus

RAIN, WIND = "It rained all day in the hills, and the river rose. " * 5, "The wind blew across the bay all night. " * 3


@pytest.mark.django_db
def test_each_file_of_an_upload_gets_its_own_question_and_keeps_its_own_answer(admin, run_jobs):
    files = {
        "stray.csv": "id,text\n1,Le café est ouvert.\n2,Late".encode() + b"\x92\n",
        "windows.csv": "id,text\n3,Le café de la gare a déjà fermé après l’été.\n".encode("cp1252"),
        "teasers.csv": f"id,text,whole\n4,Rain.,{RAIN.replace(',', '')}\n".encode(),
        "flags.csv": b"id,text,whole,desk\n5,It was dry.,yes,weather\n",
        "week.txt": f"Wet Monday\n{RAIN}\n-----\nWindy Friday\n{WIND}".encode(),
    }
    uploads = [SimpleUploadedFile(name, content) for name, content in files.items()]
    job = admin.post("/corpora/upload/", {"name": "news", "file": uploads}).url
    for shown, answer in (("cafÃ© est ouvert", "utf-8"), ("Which column of teasers", "whole"), ("Windy Friday", "yes")):
        run_jobs()
        page = admin.get(job).text
        assert shown in page
        assert "Pass --" not in page
        job = admin.post(f"{job}retry/", {"answer": answer}).url
    run_jobs()
    assert {article["id"]: article["text"][:13] for article in articles_of(Corpus.objects.get())} == {
        "1": "Le café est o",
        "2": "Late\ufffd",
        "3": "Le café de la",
        "4": "It rained all",
        "5": "It was dry.",
        "week/1": "It rained all",
        "week/2": "The wind blew",
    }
