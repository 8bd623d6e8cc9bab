"""What every HTTP client here needs: checking an address, and reading Retry-After."""

import time
from contextlib import suppress
from email.utils import parsedate_to_datetime

from pydantic import AnyHttpUrl, ValidationError

LONGEST_WAIT = 86_400  # seconds


def is_web_address(text: str) -> bool:
    """Django's own validator refuses a bare host name, which is how containers reach one another."""
    try:
        url = AnyHttpUrl(text)
    except ValidationError:
        return False
    # The URL parser accepts spaces and missing slashes, but an HTTP client would not.
    return url.port != 0 and text.isprintable() and " " not in text and text.lower().startswith(f"{url.scheme}://")


def retry_after(header: str) -> float:
    """The wait that a Retry-After header asks for, in seconds or as a date. 0 if it is neither."""
    with suppress(ValueError):
        return max(0, min(float(header), LONGEST_WAIT))
    with suppress(ValueError, OverflowError):
        return max(0, min(parsedate_to_datetime(header).timestamp() - time.time(), LONGEST_WAIT))
    return 0
