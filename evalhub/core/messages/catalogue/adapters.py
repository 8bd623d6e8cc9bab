from evalhub.core.messages.catalogue.marking import gettext_noop as _

TEXTS = {
    "rule.call_as_text": _(
        "Step %(step)s: the answer is a tool call written as text. Check the tool call parser of the model server."
    ),
    "rule.schema.encoded_twice": _(
        "Step %(step)s: the arguments of %(tool)s are encoded twice: a JSON string that holds the JSON object."
    ),
    "rule.auth.same_message": _(
        "Step %(step)s: the model asked for %(tool)s before it had seen the reply of %(check)s."
    ),
}
