"""Every reason, difference and refusal in English, by code. Codes are stored, so they outlive their wording."""

from evalhub.formats.catalogue import comparing, core, feedback, files, reviews, rules, sdk

CATALOGUE: dict[str, str] = {
    code: text for part in (core, files, rules, comparing, sdk, reviews, feedback) for code, text in part.TEXTS.items()
}
