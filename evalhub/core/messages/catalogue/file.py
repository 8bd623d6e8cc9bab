from evalhub.core.messages.catalogue.marking import gettext_noop as _

TEXTS = {
    "file.not_text": _("This is not a text file."),
    "file.too_large": _("The file is larger than %(limit)s MB. Split it, or compress it with gzip."),
    "file.unpacks_too_large": _("The file unpacks to more than %(limit)s MB. Split it."),
    "file.too_many_files": _("The archive contains more than %(limit)s files. Split it."),
    "file.packed_too_deep": _("Archives are nested more than %(limit)s levels deep. Unpack the file first."),
    "file.damaged": _("The file is damaged, incomplete or protected by a password. Save or download it again."),
    "file.unknown_format": _("This kind of file cannot be read. Save it as xlsx, or as CSV or JSONL in UTF-8."),
    "file.bad_byte": _(
        "Line %(line)s has a byte that is not valid in %(encoding)s: %(byte)s. Correct that line, save the file again as UTF-8, or set the file’s encoding."
    ),
    "file.cut_short": _(
        "The file ends in the middle of a %(encoding)s character, on line %(line)s. The file may be incomplete."
    ),
    "file.unknown_encoding": _(
        "“%(name)s” is not a known encoding. Use a name such as utf-8, gb18030, big5, shift_jis or windows-1252."
    ),
    "file.encoding_guessed": _(
        "These files are not UTF-8, so EvalHub guessed the encoding %(encoding)s: %(files)s. If the text looks wrong, set the encoding in the form or with --encoding."
    ),
    "file.too_many_lines": _("The file has more than %(limit)s lines. Split it."),
    "file.row_too_wide": _("The row has more than %(limit)s cells."),
    "file.row_too_large": _("The row is longer than %(limit)s characters."),
    "file.too_deep": _("Lists and objects are nested more than %(limit)s levels deep."),
    "file.number_too_long": _("A number has too many digits. Put it in quotes."),
    "file.invalid_json": _("This is not valid JSON: %(problem)s at character %(position)s."),
    "file.invalid_yaml": _("This is not valid YAML: %(problem)s."),
    "file.yaml_too_large": _("The YAML file has more than %(limit)s characters. Split it, or save it as JSONL."),
    "file.expands_too_far": _(
        "The file’s aliases, defaults, templates or lists of values expand to too much data. Split it."
    ),
    "file.list_not_closed": _("The list has no closing bracket. The file may be incomplete."),
    "file.not_an_object": _("A row must be a JSON object, with named fields in braces."),
    "file.quotes": _(
        "A quotation mark is not closed, or there is text after the closing quotation mark. The row continues to line %(last)s. Inside a quoted cell, write each quotation mark twice."
    ),
    "file.too_many_cells": _(
        "The row has %(found)s cells, but the header has %(expected)s. Name every column, and put quotes around text that contains the separator."
    ),
    "file.too_many_columns": _("The header has more than %(limit)s columns."),
    "file.repeated_column": _("Two columns are named %(column)s. Rename or remove one."),
    "file.unreadable_header": _("The header cannot be read. %(cause)s"),
    "export.run_has_no_feedback": _("Feedback belongs to a project, not to a run. Export it without choosing a run."),
    "export.unknown_format": _("%(format)s is not an export format. Use one of %(formats)s."),
    "export.too_large_for_excel": _(
        "%(rows)s rows of %(columns)s columns do not fit in an Excel sheet. Export them as CSV or JSONL."
    ),
}
