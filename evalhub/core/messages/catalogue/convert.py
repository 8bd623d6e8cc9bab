from evalhub.core.messages.catalogue.marking import gettext_noop as _

TEXTS = {
    "convert.unconverted": _(
        "The check %(check)s could not be converted. These cases cannot pass until you replace or remove it (%(n)s): %(cases)s."
    ),
    "convert.left_out": _("These parts of the %(tool)s file were not converted: %(names)s."),
    "convert.other_files": _(
        "EvalHub does not open the files that a promptfoo file names: %(names)s. Import each file of tests separately. The config’s defaultTest does not apply to them."
    ),
    "convert.bad_test": _("The promptfoo key %(key)s has a value of the wrong kind: “%(value)s”."),
    "convert.no_input": _("A promptfoo test has no vars, and there is no single prompt to use as its input."),
    "convert.no_calls": _(
        "Some Langfuse traces do not show their tool calls, so rules about calls cannot be checked. Export traces with their observations, and give each tool’s observation the type TOOL."
    ),
    "convert.no_root": _(
        "The Langfuse trace %(trace_id)s needs exactly one root observation. Export all of its observations."
    ),
    "convert.by_question": _("These traces name no case, so they were matched to cases by their question: %(n)s."),
}
