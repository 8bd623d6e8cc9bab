from django.urls import path
from django.views.defaults import page_not_found

urls = [path("", page_not_found, name="overview")]
