"""The address of every page, by the package that serves it."""

from django.contrib.auth.views import LogoutView
from django.urls import include, path

from triangle_app.accounts import views as accounts
from triangle_app.corpora import views as corpora
from triangle_app.feeds import views as feeds
from triangle_app.jobs import views as jobs
from triangle_app.lists import views as lists
from triangle_app.results import views as results
from triangle_app.scoring import views as scoring
from triangle_app.serving import views as serving
from triangle_app.site import views as site
from triangle_app.spaces import inspection_views
from triangle_app.spaces import views as spaces
from triangle_app.studies.views import designing, guide, managing, questionnaire, recruiting
from triangle_app.tokens import views as tokens

# The studies come first, because a crowd asks for its questionnaire.
PAGES = {
    "studies": [
        path("q/<slug:token>/", questionnaire.questionnaire, name="questionnaire"),
        path("join/<slug:token>/", questionnaire.join, name="join"),
        path("studies/<int:pk>/preview/", questionnaire.preview, name="preview"),
        path("studies/<int:pk>/wording/", recruiting.wording, name="wording"),
        path("studies/<int:pk>/answers.csv", recruiting.export, name="export"),
        path("studies/<int:pk>/links/", recruiting.links, name="links"),
        path("studies/<int:pk>/links.csv", recruiting.links_csv, name="links_csv"),
        path("studies/<int:pk>/links/send/", recruiting.send_links, name="send_links"),
        path("studies/evaluators/<int:pk>/", recruiting.evaluator, name="evaluator"),
        path("studies/evaluators/<int:pk>/exclude/", recruiting.exclude, name="exclude"),
        path("studies/evaluators/<int:pk>/drop-out/", recruiting.drop_out, name="drop_out"),
        path("studies/evaluators/<int:pk>/renew/", recruiting.renew_link, name="renew_link"),
        path("studies/evaluators/<int:pk>/data.json", recruiting.evaluator_data, name="evaluator_data"),
        path("studies/evaluators/<int:pk>/erase/", recruiting.erase, name="erase"),
        path("compare/", guide.articles, name="compare"),
        path("compare/<int:pk>/lists/", guide.lists, name="compare_lists"),
        path("compare/<int:pk>/challengers/", guide.challengers, name="compare_challengers"),
        path("compare/<int:pk>/people/", guide.people, name="compare_people"),
        path("studies/", designing.study_list, name="list"),
        path("studies/new/", designing.new_study, name="new"),
        path("studies/published/", designing.published_study, name="published"),
        path("studies/import/", designing.import_study, name="import"),
        path("studies/<int:pk>/", managing.study_home, name="study"),
        path("studies/<int:pk>/draft/", managing.draft, name="draft"),
        path("studies/<int:pk>/draft/<int:number>/replace/", managing.replace_question, name="replace_question"),
        path("studies/<int:pk>/launch/", managing.launch, name="launch"),
        path("studies/<int:pk>/manage/", managing.manage, name="manage"),
        path("studies/<int:pk>/manage/delete/", managing.delete, name="delete"),
        path("studies/<int:pk>/close/", managing.close, name="close"),
        path("studies/<int:pk>/reopen/", managing.reopen, name="reopen"),
        path("studies/<int:pk>/add-model/", managing.add_model, name="add_model"),
    ],
    "site": [
        path("demo/", site.demo, name="demo"),
        path("backups/", site.backups, name="backups"),
        path("backups/<int:pk>.zip", site.download_backup, name="download_backup"),
        path("backups/restore/", site.restore, name="restore"),
    ],
    "jobs": [
        path("jobs/", jobs.job_list, name="list"),
        path("jobs/<int:pk>/", jobs.job_page, name="job"),
        path("jobs/<int:pk>/cancel/", jobs.cancel, name="cancel"),
        path("jobs/<int:pk>/retry/", jobs.retry, name="retry"),
    ],
    "corpora": [
        path("corpora/", corpora.corpus_list, name="list"),
        path("corpora/upload/", corpora.upload, name="upload"),
        path("corpora/<int:pk>/", corpora.corpus_page, name="corpus"),
        path("corpora/<int:pk>/export/", corpora.export, name="export"),
        path("corpora/<int:pk>/withdrawn/", corpora.withdrawn_list, name="withdrawn"),
        path("corpora/<int:pk>/delete/", corpora.delete, name="delete"),
        path("corpora/articles/<int:pk>/", corpora.article, name="article"),
        path("corpora/articles/<int:pk>/edit/", corpora.edit, name="edit"),
        path("corpora/articles/<int:pk>/withdraw/", corpora.withdraw, name="withdraw"),
        path("corpora/articles/<int:pk>/restore/", corpora.restore, name="restore"),
    ],
    "spaces": [
        path("models/", spaces.space_list, name="list"),
        path("models/train/", spaces.train, name="train"),
        path("models/import/", spaces.import_vectors, name="import"),
        path("models/<int:pk>/", spaces.overview, name="space"),
        path("models/<int:pk>/vectors.npz", spaces.export, {"as_csv": False}, name="export"),
        path("models/<int:pk>/vectors.csv", spaces.export, {"as_csv": True}, name="export_csv"),
        path("models/<int:pk>/retrain/", spaces.retrain, name="retrain"),
        path("models/<int:pk>/headlines/", inspection_views.headlines, name="headlines"),
        path("models/<int:pk>/delete/", spaces.delete, name="delete"),
        path("models/<int:pk>/topics/", inspection_views.topics, name="topics"),
        path("models/<int:pk>/topics/<int:number>/", inspection_views.topic, name="topic"),
        path("models/<int:pk>/why/", inspection_views.why, name="why"),
        path("models/<int:pk>/map/", inspection_views.corpus_map, name="map"),
        path("models/articles/<int:pk>/", inspection_views.article, name="article"),
    ],
    "lists": [
        path("models/lists/", lists.upload, name="upload"),
        path("models/<int:pk>/lists/", lists.overview, name="overview"),
    ],
    "results": [
        path("studies/<int:pk>/results/", results.dashboard, name="dashboard"),
        path("studies/<int:pk>/results/tune/", results.tune, name="tune"),
        path("studies/<int:pk>/results/report/", results.report, name="report"),
        path("studies/<int:pk>/results/results.json", results.figures, name="figures"),
        path("studies/<int:pk>/results/triplets.npz", results.arrays, name="arrays"),
        path("studies/<int:pk>/results/charts/<slug:name>.<slug:kind>", results.chart, name="chart"),
        path("studies/<int:pk>/questions/", results.questions, name="questions"),
        path("studies/<int:pk>/questions/<int:number>/", results.question, name="question"),
        path("studies/<int:pk>/evaluators/", results.evaluators, name="evaluators"),
    ],
    "serving": [
        path("serving/", serving.overview, name="list"),
        path("serving/promote/", serving.promote, name="promote"),
        path("serving/near-duplicates/", serving.near_duplicates, name="near_duplicates"),
        path("serving/exports/<slug:name>/", serving.exported, name="exported"),
        path("serving/<int:pk>/", serving.corpus, name="corpus"),
        path("serving/<int:pk>/roll-back/", serving.roll_back, name="roll_back"),
        path("serving/<int:pk>/stop/", serving.stop, name="stop"),
        path("serving/<int:pk>/retrain/", serving.retrain, name="retrain"),
        path("serving/<int:pk>/schedule/", serving.schedule, name="schedule"),
        path("serving/<int:pk>/rules/", serving.rules, name="rules"),
        path("serving/<int:pk>/pin/", serving.pin, name="pin"),
        path("serving/<int:pk>/headlines/", serving.headlines, name="headlines"),
        path("serving/<int:pk>/try/", serving.try_out, name="try"),
        path("serving/<int:pk>/export/", serving.export, name="export"),
    ],
    "feeds": [
        path("serving/feeds/", feeds.feed_list, name="list"),
        path("serving/feeds/<int:pk>/poll/", feeds.poll_feed, name="poll"),
        path("serving/feeds/<int:pk>/remove/", feeds.remove_feed, name="remove"),
    ],
    "tokens": [
        path("serving/tokens/", tokens.token_list, name="list"),
        path("serving/tokens/<int:pk>/revoke/", tokens.revoke_token, name="revoke"),
    ],
    "scoring": [
        path("scoring/", scoring.summaries, name="summaries"),
        path("scoring/keyphrases/", scoring.keyphrases, name="keyphrases"),
        path("scoring/judge/", scoring.new_trial, name="judge"),
        path("scoring/files/", scoring.report_list, name="reports"),
        path("scoring/files/<int:pk>/", scoring.report_page, name="report"),
        path("scoring/files/<int:pk>/items/<int:position>/", scoring.item_page, name="item"),
        path("scoring/files/<int:pk>/scores.csv", scoring.report_csv, name="csv"),
        path("scoring/files/<int:pk>/scores.json", scoring.report_json, name="json"),
        path("scoring/files/<int:pk>/delete/", scoring.delete_report, name="delete"),
    ],
}

urlpatterns = [
    path("healthz", site.healthz, name="healthz"),
    *(path("", include((pages, package))) for package, pages in PAGES.items()),
    path("", include("triangle_app.api.urls")),
    path("", site.home, name="home"),
    path("login/", accounts.SignIn.as_view(), name="login"),
    path("logout/", LogoutView.as_view(), name="logout"),
    path("password/", accounts.ChangePassword.as_view(), name="password"),
    path("invite/<slug:key>/", accounts.accept_invitation, name="accept_invitation"),
    path("people/", accounts.people, name="people"),
    path("people/<int:pk>/", accounts.change_person, name="change_person"),
    path("people/invitations/<int:pk>/revoke/", accounts.revoke_invitation, name="revoke_invitation"),
]

handler400 = "triangle_app.web.errors.bad_request"
handler403 = "triangle_app.web.errors.forbidden"
handler404 = "triangle_app.web.errors.not_found"
handler500 = "triangle_app.web.errors.server_error"
