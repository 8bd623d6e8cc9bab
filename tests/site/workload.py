"""Work for a deployment, and a judge that a test lets through a few calls at a time."""

import threading
from collections import Counter
from uuid import uuid4

from tests.judge import DIMENSIONS, verdict
from tests.servers import until

CONCURRENCY = 4


def start_run(site, size, *, judged=True, concurrency=CONCURRENCY, **channel):
    """Returns its path in the API. No two answers are alike, so none is recalled from an earlier run."""
    name = uuid4().hex[:8]
    traces = [
        {"case_id": f"{name}-{n}", "input": "Where is my refund?", "final_answer": f"Answer {name}-{n}."}
        for n in range(size)
    ]
    config = {"evaluation": {"concurrency": concurrency}, "channel": channel}
    config |= {"models": {"primary_judge": "judge"}} if judged else {}
    return f"runs/{site.post('runs', name=name, suite=name, traces=traces, config=config)['id']}"


def start_import(site, size):
    name = uuid4().hex[:8]
    rows = [{"id": f"{name}-{n}", "query": f"Where is parcel {n % 50}?", "rating": 1 + n % 5} for n in range(size)]
    return f"feedback/imports/{site.post('feedback', feedback=rows)['id']}"


def send_traces(site, size):
    traces = [{"trace_id": uuid4().hex, "input": "Hello?", "final_answer": "Hello."} for _ in range(size)]
    return site.post("traces", traces=traces)["accepted"]


def send_ratings(site, run):
    cases = [result["case_id"] for result in site.get(f"{run}/report")["results"]]
    ratings = [{"case_id": case_id, "reviewer": "reviewer", **dict.fromkeys(DIMENSIONS, 4)} for case_id in cases]
    site.post(f"{run}/ratings", ratings=ratings)
    return len(ratings)


def stored(site):
    tables = {"traces": "evalhub_trace", "ratings": "reviews_rating", "feedback": "feedback_feedbackevent"}
    return Counter({name: site.sql(f"SELECT count(*) FROM {table}")[0][0] for name, table in tables.items()})


def id_of(run):
    return int(run.removeprefix("runs/"))


def done(site, run):
    return site.get(run)["progress"]["done"]


def assert_scored_once(site, run, size):
    assert site.ended(run)["status"] == "finished"
    report = site.get(f"{run}/report")
    assert report["summary"]["passed"] == len({result["case_id"] for result in report["results"]}) == size
    marks = site.sql(
        "SELECT count(*) FROM evalhub_judgecall JOIN evalhub_result ON evalhub_result.id = result_id "
        f"WHERE run_id = {id_of(run)} AND cache_key != ''"
    )
    assert marks == [(size,)]


class Turnstile:
    """A judge's ``reply`` that holds every call until it is let through."""

    def __init__(self):
        self.changed = threading.Condition()
        self.tickets, self.calls, self.held = 0, 0, set()

    def __call__(self, request):
        call = object()
        with self.changed:
            self.calls += 1
            self.held.add(call)
            self.changed.wait_for(lambda: self.tickets or call not in self.held)
            if call in self.held:
                self.held.remove(call)
                self.tickets -= 1
        return verdict()

    def admit(self, calls=1_000_000):
        with self.changed:
            self.tickets += calls
            self.changed.notify_all()

    def forget_held(self):
        """Their caller is gone."""
        with self.changed:
            self.held.clear()
            self.changed.notify_all()

    def wait_until_holding(self, calls=CONCURRENCY):
        until(lambda: not self.tickets and len(self.held) >= calls)
