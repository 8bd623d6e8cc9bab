from evalhub.core.messages.catalogue.marking import gettext_noop as _

TEXTS = {
    "feedback.scale_order": _("rating_scale must be two numbers: the lowest rating, then the highest."),
    "feedback.scale_unclear": _(
        "Every rating is 0 or 1 (or -1), so 1 could mean thumbs up or one star. Set the rating scale under [feedback]: rating_scale = [0, 1] for thumbs, or [1, 5] for stars."
    ),
    "feedback.off_scale": _("The rating %(value)s is not on the scale of %(low)s to %(high)s."),
    "feedback.not_a_rating": _("The rating %(value)s is neither a number nor a word such as up, down, 好评 or 差评."),
    "feedback.not_a_dwell": _("%(value)s is not a length of time."),
    "feedback.in_column": _("Column %(column)s: %(cause)s"),
    "feedback.not_a_thumb": _(
        "The survey answer %(value)s is not a thumb (1 for up, 2 for down). If the survey asks for a score, choose its answer as the rating column."
    ),
    "feedback.scores_left_out": _(
        "These scores do not seem to come from users, and were left out: %(names)s. To choose which scores are imported, list their names in scores under [feedback]."
    ),
    "feedback.extra_cells": _(
        "The row still has more cells than the file has columns. Move the text in %(column)s to the correct column."
    ),
    "feedback.all_rejected": _("Every row was rejected, so nothing was imported."),
    "feedback.outdated_rows": _(
        "Rows not applied, because a later import corrected them: %(count)s. To go back to the earlier values, undo the import that corrected them."
    ),
    "feedback.several_sources": _("The columns of this file match several sources: %(names)s. Choose one."),
    "feedback.source_changed": _(
        "Not imported, because the source %(source)s was changed elsewhere after you opened this preview. Import again to replace the source’s settings, or save your settings under another source name."
    ),
    "feedback.undo_running": _("This import is still running. You can undo it when it has finished."),
    "feedback.undo_too_old": _("This import was made before EvalHub 0.2.0, and cannot be undone."),
    "feedback.no_columns": _(
        "No usable column. Found: %(found)s. Required: query, trace_id or case_id, and at least one of %(signals)s. Map your columns in the upload preview, or with columns under [feedback]."
    ),
    "feedback.no_event_columns": _("Raw events need these columns too: %(needed)s. Found: %(found)s."),
    "feedback.column_absent": _("The mapping names columns that the file does not have: %(columns)s."),
    "feedback.no_signals": _("Nothing can be flagged, because the file has none of these columns: %(signals)s."),
    "feedback.all_ignored": _("No row is feedback. Check the mapping’s columns and event names against the file."),
    "feedback.rows_without_query": _(
        "Rows with no question, which are rejected unless they correct an event imported before: %(count)s."
    ),
    "feedback.no_rows": _("The file has no rows."),
    "feedback.no_id": _(
        "No column has the row’s id or time, so a row that changes between two exports will be counted twice."
    ),
    "feedback.no_query": _("The row has no question (query), and no link to a trace, a case or an earlier row."),
    "feedback.id_reused": _(
        "The id %(id)s is already used for another question. If the ids restart in each file, do not map any column to the id."
    ),
    "feedback.too_many_actions": _("The conversation %(conversation)s has more than %(limit)s events."),
    "feedback.upload_gone": _("The uploaded file no longer exists. Upload it again."),
    "feedback.import_broke": _(
        "The import stopped because of a server error. The server’s log has the details. Send the file again: no row will be counted twice."
    ),
    "feedback.folder_outside": _("Only the server’s owner can choose a folder outside %(inbox)s."),
    "feedback.folder_private": _("That folder contains EvalHub’s own files, or another project’s files."),
    "feedback.folder_unreadable": _("The server cannot read the folder %(folder)s."),
    "feedback.folder_crowded": _(
        "The folder contains more than %(limit)s files. Move the old files to another folder."
    ),
    "feedback.file_unreadable": _("The server cannot read this file."),
    "feedback.no_question": _("This trace has no question, so it cannot become a case."),
    "feedback.no_target": _("There is no active case or draft %(case_id)s to merge into."),
    "feedback.no_judge": _("Set a primary judge in the settings first."),
    "feedback.no_points": _("The judge’s reply had no list of points. Try again, or write the points yourself."),
}
