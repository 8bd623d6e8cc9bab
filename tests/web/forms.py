def as_shown(*forms):
    """What a browser sends for forms that nobody touched."""
    sent = {}
    for field in (field for form in forms for field in form):
        value = field.value()
        if value is not None and value is not False:
            sent[field.html_name] = "on" if value is True else str(value).replace("\n", "\r\n")
    return sent
