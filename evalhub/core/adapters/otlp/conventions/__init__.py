"""Each convention for an AI span's attributes. To add one, write one module and add it to `CONVENTIONS`."""

from evalhub.core.adapters.otlp.conventions import genai, openinference, openllmetry, vercel_ai
from evalhub.core.adapters.otlp.conventions.base import Convention

# A span may follow several conventions, so all are tried. For each value, the first that states it is used.
CONVENTIONS: tuple[Convention, ...] = (
    genai.CONVENTION,
    openinference.CONVENTION,
    openllmetry.CONVENTION,
    vercel_ai.CONVENTION,
)
