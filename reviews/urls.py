from django.urls import path
from django.views.defaults import page_not_found

app_name = "reviews"
urlpatterns = [
    path("rate/", page_not_found, name="rate"),
    path("my-ratings/", page_not_found, name="mine"),
    path("review/", page_not_found, name="batches"),
    path("agreement/", page_not_found, name="agreement"),
]
