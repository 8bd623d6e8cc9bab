from evalhub.core.messages.catalogue.marking import gettext_noop as _

TEXTS = {
    "masking.kind": _("%(kind)s cannot name a privacy pattern. Use up to 30 lower-case letters and underscores."),
    "masking.too_slow": _("The privacy pattern %(kind)s takes too long to match. Simplify it, then try again."),
    "feedback.scale_order": _("rating_scale must be two numbers, the worst rating and then a higher one."),
    "feedback.scale_unclear": _(
        "Every rating is 0 or 1 (or -1), so 1 could be a thumb up or one star. "
        "Set the rating scale: under [feedback], rating_scale = [0, 1] for thumbs or [1, 5] for stars."
    ),
    "feedback.off_scale": _("The rating %(value)s is not on the scale of %(low)s to %(high)s."),
    "feedback.not_a_rating": _("The rating %(value)s is neither a number nor a word such as up, down, 好评 or 差评."),
    "feedback.not_a_dwell": _("%(value)s is not a length of time."),
    "feedback.in_column": _("Column %(column)s: %(cause)s"),
    "feedback.not_a_thumb": _(
        "The survey answer %(value)s is not a thumb (1 for up, 2 for down). "
        "If the survey asks for a score, choose its answer as the rating column."
    ),
    "feedback.scores_left_out": _(
        "These scores do not seem to come from users, and were left out: %(names)s. "
        "To choose which are read, list their names as scores under [feedback]."
    ),
    "feedback.extra_cells": _(
        "The row still has more cells than the file has columns. Move the text of %(column)s to where it belongs."
    ),
    "feedback.all_rejected": _("Every row was rejected, so nothing was imported."),
    "feedback.outdated_rows": _(
        "Rows that were corrected after they first came, and so changed nothing: %(count)s. "
        "To go back to the earlier values, undo the import that corrected them."
    ),
    "feedback.several_sources": _("This file has the columns of several sources: %(names)s. Choose one."),
    "feedback.source_changed": _(
        "Not imported, because the source %(source)s was changed elsewhere after you opened this preview. "
        "Import again to replace how it is read, or save this under another name."
    ),
    "feedback.undo_running": _("This import has not ended yet. Undo it when it has."),
    "feedback.undo_too_old": _("This import was made before EvalHub 0.2.0, and cannot be undone."),
    "change.import_undone": _("Undid the feedback import of %(file)s"),
    "alert.feedback_file": _("The file %(file)s of the source %(source)s could not be imported."),
    "alert.see_import": _("Its import page gives the cause. Mend the file, and it is read again."),
    "feedback.no_columns": _(
        "No usable column. Found: %(found)s. Needed: query, trace_id or case_id, with any of %(signals)s. Choose yours in the preview of an upload, or with columns under [feedback]."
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
        "No column holds the row’s id or time, so a row that changes between two exports will count twice."
    ),
    "change.mapping": _("Changed how the feedback source %(source)s is read"),
    "feedback.no_query": _("The row has no question (query), and no link to a trace, a case or an earlier row."),
    "feedback.id_reused": _(
        "The id %(id)s already names another question. If ids start again in each file, read no column as the id."
    ),
    "feedback.too_many_actions": _("The conversation %(conversation)s has more than %(limit)s events."),
    "feedback.upload_gone": _("The uploaded file is no longer there. Upload it again."),
    "feedback.import_broke": _(
        "The import stopped on a fault of the server, which its log names. Send the file again: nothing counts twice."
    ),
    "feedback.folder_outside": _("Only the server’s owner can choose a folder outside %(inbox)s."),
    "feedback.folder_private": _("That folder holds EvalHub’s own files, or another project’s."),
    "feedback.folder_unreadable": _("The server cannot read the folder %(folder)s."),
    "feedback.folder_crowded": _("The folder holds more than %(limit)s files. Move the old ones away."),
    "feedback.file_unreadable": _("The server cannot read this file."),
    "feedback.no_question": _("This trace holds no question to make a case from."),
    "feedback.no_target": _("There is no active case or draft %(case_id)s to merge into."),
    "feedback.no_judge": _("Name a primary judge in the settings first."),
    "feedback.no_points": _("The judge’s reply held no list of points. Try again, or write them yourself."),
}
