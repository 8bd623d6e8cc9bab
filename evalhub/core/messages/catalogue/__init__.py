"""The English text of each message code. All the codes with one prefix are in one file.

A code is for text that is stored, that the API reports with its code, or that is made outside Django. Write other
text where it is used, with ``gettext``. Codes are stored, so reword a message freely but never rename its code.
"""

from importlib import import_module
from pkgutil import iter_modules

WITHOUT_CODES = {"marking", "stock_rubric"}
PARTS = [import_module(f"{__name__}.{part.name}") for part in iter_modules(__path__) if part.name not in WITHOUT_CODES]
CATALOGUE: dict[str, str] = {code: text for part in PARTS for code, text in part.TEXTS.items()}
