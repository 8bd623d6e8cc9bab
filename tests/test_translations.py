import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import polib
import pytest
from django.utils import translation

from evalhub.core.messages import message, translated
from evalhub.core.records.case_rows import COLUMNS
from evalhub.core.tables.headers import Names
from evalhub.projects.projects import change_settings
from evalhub.web.case_forms import CaseForm
from tests.factories import JUDGED, answers, client_for, scored_run
from tests.web.forms import as_shown

ROOT = Path(__file__).parent.parent
CATALOGUE = "locale/zh_Hans/LC_MESSAGES/django.po"
CHINESE, ENGLISH = {"Accept-Language": "zh-CN,zh;q=0.9,en;q=0.8"}, {"Accept-Language": "en-GB,en;q=0.9"}
HAN = "[\u4e00-\u9fff]"
# Classes and other attributes count as part of a tag. Only a title is translated.
PLACEHOLDERS_AND_TAGS = re.compile(r"%\(\w+\)[a-z]|</?\w+[^>]*>")
MACHINE_READ = re.compile(r'\s(?:href|action|value|min|max|step|viewBox|d|points|c?[xy][12]?|width|height)="([^"]*)"')


@pytest.fixture(autouse=True)
def _english_afterwards():
    """A request leaves its language active in the thread, where the next test would inherit it."""
    yield
    translation.deactivate()


@pytest.fixture(scope="module")
def entries():
    return polib.pofile(str(ROOT / CATALOGUE))


@pytest.fixture
def marked(tmp_path):
    """What the source marks for translation now."""
    if not shutil.which("xgettext") and not os.environ.get("CI"):
        pytest.skip("needs GNU gettext on the PATH")
    for folder in ["evalhub", "feedback", "reviews", "templates"]:
        shutil.copytree(ROOT / folder, tmp_path / folder, ignore=shutil.ignore_patterns("__pycache__"))
    (tmp_path / "locale").mkdir()
    without_settings = {name: value for name, value in os.environ.items() if name != "DJANGO_SETTINGS_MODULE"}
    command = [sys.executable, "-m", "django", "makemessages", "--locale", "zh_Hans"]
    subprocess.run(command, cwd=tmp_path, env=without_settings, check=True)
    return polib.pofile(str(tmp_path / CATALOGUE))


def english(entries):
    return {(entry.msgctxt, entry.msgid, entry.msgid_plural) for entry in entries}


def chinese(entry):
    return entry.msgstr_plural[0] if entry.msgid_plural else entry.msgstr


def markup(text):
    return set(PLACEHOLDERS_AND_TAGS.findall(re.sub(r' title="[^"]*"', "", text)))


def test_the_catalogue_holds_exactly_what_the_source_marks(entries, marked):
    missing, unused = english(marked) - english(entries), english(entries) - english(marked)
    assert (missing, unused) == (set(), set()), "Run `make messages`: see docs/translating.md."


def test_no_translation_is_empty_fuzzy_or_obsolete(entries):
    assert [entry.msgid for entry in entries if not entry.translated()] == []


def test_translations_keep_their_placeholders_and_tags(entries):
    assert [e.msgid for e in entries if markup(chinese(e)) != markup(e.msgid_plural or e.msgid)] == []


def test_a_percent_sign_stays_doubled(entries):
    formatted = [chinese(entry) for entry in entries if "python-format" in entry.flags]
    assert [text for text in formatted if "%" in re.sub(r"%%|%\(\w+\)[a-z]", "", text)] == []


def test_chinese_has_full_width_punctuation_and_stands_apart_from_latin(entries):
    cramped = re.compile(f"{HAN}[A-Za-z0-9,.:;?!()]|[A-Za-z0-9]{HAN}")
    sentences = [re.sub(r"%\(\w+\)[a-z]", "_", chinese(entry)) for entry in entries]
    assert [text for text in sentences if cramped.search(text)] == []


@pytest.mark.parametrize(
    ("accepted", "words"),
    [("zh-CN,zh;q=0.9", "登录"), ("zh", "登录"), ("zh-Hans-SG", "登录"), ("en,zh;q=0.5", "Sign in"), ("fr", "Sign in")],
)
def test_the_language_follows_the_browser(db, client, accepted, words):
    assert words in client.get("/sign-in/", headers={"Accept-Language": accepted}).text


@pytest.mark.parametrize(("headers", "chosen", "words"), [(ENGLISH, "zh-hans", "登录"), (CHINESE, "en", "Sign in")])
def test_the_switch_overrules_the_browser(db, client, headers, chosen, words):
    assert f'name="language" value="{chosen}"' in client.get("/sign-in/", headers=headers).text
    client.post("/language/", {"language": chosen, "next": "/sign-in/"}, headers=headers)
    assert words in client.get("/sign-in/", headers=headers).text


@pytest.mark.parametrize("scored_in", ["en", "zh-hans"])
def test_a_stored_reason_is_shown_in_the_readers_language(project, lead, scored_in):
    case = {"case_id": "c1", "input": "Refund it.", "required_tools": ["checkOwner"]}
    with translation.override(scored_in):
        run = scored_run(project, [{"case_id": "c1", "final_answer": "Done.", "tool_calls": []}], [case])
    client, page = client_for(lead), run.results.get().get_absolute_url()
    assert "未调用必调工具：checkOwner。" in client.get(page, headers=CHINESE).text
    assert "Required, but never called: checkOwner." in client.get(page, headers=ENGLISH).text


def test_a_message_translates_default_dimensions_and_leaves_a_teams_own():
    with translation.override("zh-hans"):
        assert "安全性、tone" in str(message("alert.low_kappa", dimensions=["safety", "tone"]))
        assert translated("Context") == "Context" != translation.gettext("Context")


@pytest.mark.parametrize("language", ["en", "zh-hans"])
def test_the_labels_of_the_case_form_serve_as_column_headers(language):
    with translation.override(language):
        labels = {str(field.label): name for name, field in CaseForm.base_fields.items() if name != "suites"}
    assert Names(COLUMNS).apply(labels) == {name: name for name in labels.values()}


def test_the_language_changes_neither_the_judges_prompt_nor_a_digest(project, judge):
    with translation.override("zh-hans"):
        first = scored_run(project, answers(5), config=JUDGED)
    second = scored_run(project, answers(5), config=JUDGED)
    [request] = judge.requests  # the second run asks the very same question, so it reuses the reply
    assert not re.search(HAN, str(request))
    assert first.scorecard == second.scorecard
    assert project.rubrics.count() == 1
    assert first.results.get().version == second.results.get().version


@pytest.mark.parametrize("page", ["", "rubric/", "gate/", "review/", "cost/"])
def test_saving_an_untouched_page_in_chinese_changes_no_setting(project, lead, page):
    before = change_settings(project, {"cost": {"cap_per_run": 12345.5}, "thresholds": {"avg_tokens": 20000}})
    client, path = client_for(lead), f"/p/refunds/settings/{page}"
    context = client.get(path, headers=CHINESE).context
    forms = [context["formset"].management_form, *context["formset"]] if "formset" in context else [context["form"]]
    assert client.post(path, as_shown(*forms), headers=CHINESE).status_code == 302
    project.refresh_from_db()
    assert project.config.model_dump() == before.model_dump()


def test_numbers_in_fields_links_and_charts_are_the_same_in_both_languages(project, lead, judge):
    change_settings(project, JUDGED | {"cost": {"cap_per_run": 12345.5}})
    scored_run(project, answers(5, 4, 2))
    run = scored_run(project, answers(5, 3, 2))
    client = client_for(lead)

    def numbers(path, language):
        page = re.sub(
            r'name="(csrfmiddlewaretoken|language)" value="[^"]*"', "", client.get(path, headers=language).text
        )
        return [value for value in MACHINE_READ.findall(page) if re.search(r"\d", value)]

    for path in ["/p/refunds/", run.get_absolute_url(), "/p/refunds/settings/", "/p/refunds/settings/cost/"]:
        assert numbers(path, CHINESE) == numbers(path, ENGLISH) != []
