"""Every reason, difference and refusal in English, by code. Codes are stored, so they outlive their wording."""

from importlib import import_module
from pkgutil import iter_modules

WITHOUT_CODES = {"marking", "stock_rubric"}
PARTS = [import_module(f"{__name__}.{part.name}") for part in iter_modules(__path__) if part.name not in WITHOUT_CODES]
CATALOGUE: dict[str, str] = {code: text for part in PARTS for code, text in part.TEXTS.items()}
