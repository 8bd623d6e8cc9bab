from django.urls import path
from django.views.defaults import page_not_found

app_name = "feedback"
urlpatterns = [path("feedback/", page_not_found, name="triage")]
