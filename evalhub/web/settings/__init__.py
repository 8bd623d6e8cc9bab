"""The pages on which a lead edits what ``evalhub.toml`` holds, and an admin manages who gets in."""

from django.urls import path

from evalhub.web.settings import access, rubric, rules, sections

urls = [
    path("settings/", sections.scoring, name="settings"),
    path("settings/adopt/<int:pk>/", sections.adopt, name="adopt_settings"),
    path("settings/rubric/", rubric.edit, name="rubric_settings"),
    path("settings/rules/", rules.rule_list, name="rule_settings"),
    path("settings/rules/new/<slug:kind>/", rules.edit, name="new_rule"),
    path("settings/rules/<slug:key>/", rules.edit, name="edit_rule"),
    path("settings/gate/", sections.gate, name="gate_settings"),
    path("settings/review/", sections.review, name="review_settings"),
    path("settings/cost/", sections.cost, name="cost_settings"),
    path("settings/project/", sections.project, name="project_settings"),
    path("settings/members/", access.member_list, name="members"),
    path("settings/members/<int:pk>/", access.change_member, name="change_member"),
    path("settings/invitations/<int:pk>/withdraw/", access.withdraw, name="withdraw_invitation"),
    path("settings/keys/", access.key_list, name="keys"),
    path("settings/keys/<int:pk>/revoke/", access.revoke, name="revoke_key"),
    path("settings/changes/", access.change_log, name="changes"),
]
