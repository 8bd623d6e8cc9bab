from django.urls import path

from reviews.views import adjudication, agreement, batches, calibration, judge_notes, practice, side_by_side, workbench

app_name = "reviews"
urlpatterns = [
    path("rate/", workbench.rate, name="rate"),
    path("rate/next/", workbench.take_next, name="next"),
    path("rate/<int:pk>/", workbench.rate_item, name="rate_item"),
    path("rate/<int:pk>/ahead/", workbench.take_ahead, name="ahead"),
    path("rate/<int:pk>/keep/", workbench.keep_item, name="keep"),
    path("rate/pairs/<int:pk>/", workbench.rate_pair, name="rate_pair"),
    path("practice/items/<int:pk>/", practice.practise, name="practise"),
    path("my-ratings/", workbench.mine, name="mine"),
    path("my-ratings/rounds/<int:pk>/", calibration.read_round, name="read_round"),
    path("review/", batches.batches, name="batches"),
    path("review/stop-waiting/", batches.stop_waiting, name="stop_waiting"),
    path("review/batches/<int:pk>/", batches.batch, name="batch"),
    path("review/runs/<int:pk>/", batches.sample, name="sample"),
    path("review/runs/<int:pk>/import/", batches.upload_ratings, name="import"),
    path("review/runs/<int:pk>/against/<int:base_pk>/", side_by_side.side_by_side, name="side_by_side"),
    path("review/results/<int:pk>/", adjudication.queue_result, name="queue"),
    path("review/items/<int:pk>/", adjudication.item, name="item"),
    path("review/items/<int:pk>/flag/", adjudication.answer_flag, name="answer_flag"),
    path("agreement/", agreement.agreement, name="agreement"),
    path("agreement/exclusion/", agreement.exclusion, name="exclusion"),
    path("agreement/rubrics/<int:pk>/", agreement.agreement, name="rubric_agreement"),
    path("agreement/rubrics/<int:pk>/round/", calibration.open_round, name="open_round"),
    path("agreement/rounds/<int:pk>/", calibration.lead_round, name="round"),
    path("agreement/rounds/<int:pk>/import/", calibration.upload_ratings, name="round_import"),
    path("agreement/runs/<int:pk>/", agreement.run_agreement, name="run_agreement"),
    path("agreement/runs/<int:pk>/judges/", agreement.judges, name="judges"),
    path("agreement/runs/<int:pk>/notes/", judge_notes.improve_judge, name="improve_judge"),
    path("agreement/runs/<int:pk>/notes/adopt/", judge_notes.adopt_notes, name="adopt_notes"),
]
