"""The reasons that belong to no rule. A rule's own reasons are in its module."""

from evalhub.core.messages.catalogue.marking import gettext_noop as _

TEXTS = {
    "rule.call_as_text": _(
        "Step %(step)s: the answer is a tool call written as text. Check the tool call parser of the model server."
    ),
    "rule.error_pattern.undecided": _(
        "Step %(step)s: tools.error_pattern took too long on the reply of %(tool)s. Simplify the pattern."
    ),
}
