from django.urls import include, path

from feedback.views import health, imports, triage

app_name = "feedback"
pages = [
    path("", triage.ranked_topics, name="triage"),
    path("decide/", triage.decide, name="decide"),
    path("topics/<int:pk>/rename/", triage.rename_topic, name="rename_topic"),
    path("drafts/", triage.all_drafts, name="drafts"),
    path("drafts/<int:pk>/", triage.one_draft, name="draft"),
    path("drafts/<int:pk>/accept/", triage.accept, name="accept"),
    path("from-result/<int:pk>/", triage.from_result, name="from_result"),
    path("imports/", imports.imports, name="imports"),
    path("imports/<int:pk>/", imports.one_import, name="import"),
    path("imports/<int:pk>/undo/", imports.undo, name="undo"),
    path("imports/<int:pk>/rejected.csv", imports.rejected, name="rejected"),
    path("imports/sources/<int:pk>/", imports.one_source, name="source"),
    path("trends/", health.daily_trends, name="trends"),
    path("health/", health.suite_health, name="health"),
    path("retirement/", health.retirement, name="retirement"),
]
urlpatterns = [path("feedback/", include(pages))]
