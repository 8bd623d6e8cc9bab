"""Reading a page's forms, and sending a form as a browser would."""

from dataclasses import dataclass, field
from html.parser import HTMLParser
from urllib.parse import urljoin

from django.core.files.uploadedfile import SimpleUploadedFile


@dataclass
class Form:
    page: str
    attributes: dict
    controls: list = field(default_factory=list)  # each has its attributes, its "tag" and what it sends as "values"

    @property
    def buttons(self):
        return [
            c for c in self.controls if c["tag"] == "button" and c.get("type") != "button" and "formmethod" not in c
        ]

    @property
    def names(self):
        return {control.get("name") for control in self.controls}

    def action(self, button=None):
        return urljoin(self.page, (button or {}).get("formaction") or self.attributes.get("action") or "")

    def send(self, client, button=None, /, **typed):
        """A file is given as its name and its bytes."""
        data = {}
        for control in self.controls:
            if control.get("name") and "disabled" not in control and (control["tag"] != "button" or control is button):
                data.setdefault(control["name"], []).extend(control["values"])
        data |= {name: SimpleUploadedFile(*value) if type(value) is tuple else value for name, value in typed.items()}
        return client.post(self.action(button), data)


class Page(HTMLParser):
    def __init__(self, response):
        super().__init__()
        self.path, self._forms, self._controls = response.wsgi_request.get_full_path(), [], []
        self._form = self._open = None
        self.feed(response.text)
        by_id = {form.attributes.get("id"): form for form in self._forms}
        for form, control in self._controls:
            if owner := by_id.get(control["form"]) if "form" in control else form:
                owner.controls.append(control)
        self.forms = [form for form in self._forms if form.attributes.get("method") == "post"]

    def form_with(self, name):
        return next(form for form in self.forms if name in form.names)

    def handle_starttag(self, tag, attrs):
        element = dict(attrs)
        if tag == "form":
            self._form = Form(self.path, element)
            self._forms.append(self._form)
        elif tag in {"input", "button", "textarea", "select"}:
            control = element | {"tag": tag, "label": "", "values": [element.get("value") or ""]}
            if element.get("type") in {"checkbox", "radio"}:
                control["values"] = [element.get("value", "on")] if "checked" in element else []
            elif tag == "select" or element.get("type") == "file":
                control["values"] = []
            self._controls.append((self._form, control))
            self._open = control if tag in {"textarea", "button"} else None
        elif tag == "option":
            _, select = self._controls[-1]
            if select["tag"] == "select" and ("selected" in element or not select["values"]):
                select["values"] = [element.get("value") or ""]

    def handle_data(self, data):
        if self._open and self._open["tag"] == "button":
            self._open["label"] += data
        elif self._open:
            self._open["values"] = [data.removeprefix("\n").replace("\n", "\r\n")]

    def handle_endtag(self, tag):
        self._open = None
        if tag == "form":
            self._form = None


def form_on(client, path, name="version"):
    return Page(client.get(path)).form_with(name)
