import threading
from types import SimpleNamespace

from playwright.sync_api import expect

from evalhub.cli import maintenance as command
from evalhub.common.progress import own_progress
from evalhub.live.intake import receive_traces
from evalhub.models import Role
from tests.factories import member
from tests.traffic import row

# The page cannot be asked anything while it waits for the form's reply, so it notes what it showed.
NOTE_THE_BAR = """() => {
  const bar = document.querySelector("progress");
  const note = () => sessionStorage.setItem("shown", `${bar.value} of ${bar.max}, ${bar.checkVisibility()}`);
  new MutationObserver(note).observe(bar, { attributes: true });
}"""


def test_the_page_shows_how_far_an_erasure_has_come(page_for, project, monkeypatch):
    receive_traces(project, [row(f"t{n}", user_id="li") for n in range(3)])
    asked = threading.Semaphore(0)

    def counted(project_id):
        asked.release()
        return own_progress(project_id)

    monkeypatch.setattr("evalhub.common.progress.SAVE_EVERY", -1)
    monkeypatch.setattr("evalhub.web.maintenance.own_progress", counted)

    def rebuild_until_asked_twice():
        while asked.acquire(blocking=False):
            pass
        return asked.acquire(timeout=20) and asked.acquire(timeout=20)

    monkeypatch.setattr("evalhub.maintenance.erasure.vacuum", rebuild_until_asked_twice)
    page = page_for(member(project, "admin", Role.ADMIN), f"/p/{project.slug}/settings/data/")
    page.get_by_label("user_id").fill("li")
    page.get_by_role("button", name="Find this user’s data").click()
    expect(page.get_by_text("Still working")).to_be_hidden()
    page.evaluate(NOTE_THE_BAR)
    page.get_by_role("button", name="Erase").click()
    expect(page.get_by_text("The text was erased")).to_be_visible()
    assert page.evaluate("sessionStorage.shown") == "3 of 3, true"


def test_the_command_shows_a_bar_that_ends_full(monkeypatch, capsys):
    asked = threading.Event()
    client = SimpleNamespace(get=lambda _: asked.set() or {"done": 2, "total": 7})
    monkeypatch.setattr(command, "PROGRESS_EVERY", 0.001)
    with command._showing_progress(client):
        asked.wait()
    assert "7/7" in capsys.readouterr().err
