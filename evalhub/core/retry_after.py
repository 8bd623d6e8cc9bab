import time
from contextlib import suppress
from email.utils import parsedate_to_datetime

LONGEST = 86_400  # seconds


def retry_after(header: str) -> float:
    """The wait that a Retry-After header asks for, in seconds or as a date. 0 if it is neither."""
    with suppress(ValueError):
        return max(0, min(float(header), LONGEST))
    with suppress(ValueError, OverflowError):
        return max(0, min(parsedate_to_datetime(header).timestamp() - time.time(), LONGEST))
    return 0
