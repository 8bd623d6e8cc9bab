from evalhub.core.messages.catalogue.marking import gettext_noop as _

TEXTS = {
    "topics.timed_out": _("The embedding model did not answer within %(seconds)s seconds."),
    "topics.no_vectors": _("The endpoint’s reply does not have one embedding for each question."),
    "topics.other_model": _(
        "The embeddings of %(model)s have a different length than before, so all questions will be embedded again."
    ),
    "topics.no_names": _("The judge’s reply had no names for the topics."),
}
