"""Each convention for an AI span's attributes. To add one, write one module and add it to `CONVENTIONS`."""

from evalhub.core.adapters.otlp.conventions import genai, openinference, openllmetry, vercel_ai
from evalhub.core.adapters.otlp.conventions.base import Convention

# One span may follow several, so all are asked. For each fact, the first that states it is believed.
CONVENTIONS: tuple[Convention, ...] = (
    genai.CONVENTION,
    openinference.CONVENTION,
    openllmetry.CONVENTION,
    vercel_ai.CONVENTION,
)
