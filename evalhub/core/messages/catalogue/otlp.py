from evalhub.core.messages.catalogue.marking import gettext_noop as _

TEXTS = {
    "otlp.no_key": _("Send a project’s API key, as in OTEL_EXPORTER_OTLP_HEADERS=Authorization=Bearer%%20KEY."),
    "otlp.not_post": _("Send traces with POST."),
    "otlp.content_type": _("The content type must be application/x-protobuf or application/json."),
    "otlp.unknown_packing": _("The content encoding must be gzip, deflate or not set."),
    "otlp.bad_packing": _("The body could not be decompressed with its content encoding."),
    "otlp.no_length": _("This web server cannot read a chunked body. Send a Content-Length."),
    "otlp.too_large": _(
        "A request can contain at most %(megabytes)s MB after decompression, and at most %(spans)s spans. Send smaller batches."
    ),
    "otlp.too_many_values": _(
        "A request can contain at most %(limit)s values in its spans and their messages. Send smaller batches."
    ),
    "otlp.undecodable": _("The body is not an OTLP trace export."),
    "otlp.unavailable": _("The database is busy or unreachable. Send the spans again."),
    "otlp.bad_id": _(
        "A trace id must have 16 bytes, and a span id 8 bytes. Neither can be all zeros. In JSON, write them in hex."
    ),
    "otlp.not_ai": _("The trace has no model, tool or agent span. Check that the model’s client is instrumented."),
    "otlp.too_late": _(
        "The span arrived after its trace was closed, or the SDK had already sent a trace with the same trace id."
    ),
    "otlp.erased": _("The span belongs to a trace that was erased."),
    "otlp.unreadable": _("The trace could not be rebuilt from its spans. The log has the details."),
    "live.superseded": _(
        "These traces were rebuilt when more of their spans arrived. These earlier versions are no longer counted."
    ),
}
