from evalhub.core.messages.catalogue.marking import gettext_noop as _

TEXTS = {
    "file.too_large": _("The file is larger than %(limit)s MB. Split it, or compress it with gzip."),
    "file.unpacks_too_large": _("The file unpacks to more than %(limit)s MB. Split it."),
    "file.too_many_files": _("The archive holds more than %(limit)s files. Split it."),
    "file.packed_too_deep": _("Archives are nested more than %(limit)s deep. Unpack the file first."),
    "file.damaged": _("The file is damaged, cut short or locked with a password. Save or download it again."),
    "file.unknown_format": _("This kind of file cannot be read. Save it as xlsx, or as CSV or JSONL in UTF-8."),
    "file.bad_byte": _(
        "Line %(line)s has a byte that is not valid in %(encoding)s: %(byte)s. "
        "Correct that line, save the file again as UTF-8, or state the file’s encoding."
    ),
    "file.cut_short": _(
        "The file ends in the middle of a %(encoding)s character, on line %(line)s. It may be cut short."
    ),
    "file.unknown_encoding": _(
        "“%(name)s” is not a known encoding. Use a name such as utf-8, gb18030, big5, shift_jis or windows-1252."
    ),
    "file.encoding_guessed": _(
        "Not UTF-8, so read as %(encoding)s, which is a guess: %(files)s. "
        "If the text looks wrong, state the encoding in the form or with --encoding."
    ),
    "file.too_many_lines": _("The file has more than %(limit)s lines. Split it."),
    "file.row_too_wide": _("The row has more than %(limit)s cells."),
    "file.row_too_large": _("The row is longer than %(limit)s characters."),
    "file.too_deep": _("Lists and objects are nested more than %(limit)s deep."),
    "file.number_too_long": _("A number has too many digits. Put it in quotes."),
    "file.invalid_json": _("This is not valid JSON: %(problem)s at character %(position)s."),
    "file.list_not_closed": _("The list has no closing bracket. The file may be cut short."),
    "file.not_an_object": _("A row must be a JSON object, with named fields in braces."),
    "file.quotes": _(
        "A quotation mark is not closed, or text follows the closing one. The row runs to line %(last)s. "
        "Inside a quoted cell, write each quotation mark twice."
    ),
    "file.too_many_cells": _(
        "The row has %(found)s cells, but the header has %(expected)s. "
        "Name every column, and put quotes around text that holds the separator."
    ),
    "file.too_many_columns": _("The header has more than %(limit)s columns."),
    "file.repeated_column": _("Two columns are named %(column)s. Rename or remove one."),
    "file.unreadable_header": _("The header cannot be read. %(cause)s"),
    "cell.too_long": _("%(column)s: “%(value)s” is longer than %(limit)s characters."),
    "cell.not_an_id": _("%(column)s: “%(value)s” is not an id. Use text or a number."),
    "cell.id_rounded": _(
        "%(column)s: “%(value)s” is an id that a spreadsheet has rounded, so its last digits are lost. "
        "Format the column as text and enter the ids again."
    ),
    "cell.id_became_date": _(
        "%(column)s: “%(value)s” is an id that a spreadsheet has turned into a date. "
        "Format the column as text and enter the ids again."
    ),
    "cell.not_a_number": _("%(column)s: “%(value)s” is not a number."),
    "cell.ambiguous_number": _(
        "%(column)s: in “%(value)s” the comma could mark thousands or decimals. Write it as 1234 or as 1.234."
    ),
    "cell.negative": _("%(column)s: “%(value)s” is below zero."),
    "cell.not_a_count": _("%(column)s: “%(value)s” is not a whole number from %(least)s to %(most)s."),
    "cell.not_yes_or_no": _("%(column)s: “%(value)s” is neither yes nor no."),
    "cell.not_a_choice": _("%(column)s: “%(value)s” is not one of %(choices)s."),
    "cell.not_a_time": _(
        "%(column)s: “%(value)s” is not a time. Write it as 2026-05-24 09:05, with any zone as an offset: +08:00."
    ),
    "cell.ambiguous_date": _(
        "%(column)s: “%(value)s” could mean more than one date. Write the year first and in full, as in 2026-05-24."
    ),
    "cell.invalid_json": _("%(column)s: “%(value)s” cannot be read. %(cause)s"),
    "cell.not_an_object": _("%(column)s: “%(value)s” is not a JSON object."),
    "cell.not_a_list": _("%(column)s: “%(value)s” is not a list of texts."),
    "row.column_missing": _("There is no %(column)s. The columns found are: %(found)s."),
    "row.blank": _("%(column)s is blank."),
    "call.no_name": _("%(column)s: the call “%(value)s” names no tool."),
    "conversation.not_a_message": _("%(column)s: “%(value)s” is not a message. A message has a role and content."),
    "conversation.unknown_role": _("%(column)s: “%(role)s” is not a role. Use system, user, assistant or tool."),
    "case.none_in_file": _("The file holds no cases."),
    "case.repeated": _("The case %(case_id)s is already in %(file)s, line %(line)s."),
    "case.input_not_from_user": _("input: a list of messages must end with the user’s."),
    "case.min_score": _("min_score: “%(value)s” is not between 0 and 1."),
    "case.metadata": _("Kept as metadata, which no rule or judge reads: %(names)s."),
    "case.misspelt_column": _(
        "%(name)s is not a field, so nothing would check it. Did you mean %(nearest)s? If not, give it a name less like that one."
    ),
    "case.one_tool_or_several": _(
        "%(column)s: “%(value)s” is not one tool’s name. Put commas between tools, and leave out “()”. If a name has a space, write a JSON list."
    ),
    "trace.repeated": _(
        "Trial %(trial)s of the case %(case_id)s is already in %(file)s, line %(line)s. "
        "Give each attempt its own trial number."
    ),
    "trace.no_outcome": _(
        "A trace needs final_answer, messages, tool_calls or error. The columns found are: %(found)s."
    ),
    "export.unknown_format": _("%(format)s is not an export format. Use one of %(formats)s."),
    "export.too_large_for_excel": _(
        "%(rows)s rows of %(columns)s columns do not fit in an Excel sheet. Export them as CSV or JSONL."
    ),
}
