from reviews.sampling import draw_sample
from reviews.sheets import sheet_rows
from tests.factories import answers, client_for, scored_run, url


def test_reviewers_and_leads_see_the_passages_as_text(project, reviewer, lead):
    traces = [answers(5)[0] | {"retrieved": [{"id": "faq-7", "text": "<b>30 days</b>"}]}]
    run = scored_run(project, traces)
    batch = draw_sample(run, seed=0)
    bench = client_for(reviewer).post(url("reviews:next", project), follow=True)
    result = client_for(lead).get(run.results.get().get_absolute_url())
    assert all("&lt;b&gt;30 days&lt;/b&gt;" in page.text and "faq-7" in page.text for page in (bench, result))
    [row] = sheet_rows(batch, reviewer)
    assert row["conversation (read)"].endswith("(1) faq-7\n<b>30 days</b>")
