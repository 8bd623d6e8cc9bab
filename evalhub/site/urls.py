from django.urls import include, path

from evalhub.api import api_urls, otlp
from evalhub.web.urls import project_urls, site_urls

urlpatterns = [
    *site_urls,
    *otlp.urls,
    path("api/v1/", api_urls()),
    path("p/<str:slug>/", include(project_urls)),
    path("p/<str:slug>/", include("reviews.urls")),
    path("p/<str:slug>/", include("feedback.urls")),
]
handler500 = "evalhub.web.middleware.server_error"
