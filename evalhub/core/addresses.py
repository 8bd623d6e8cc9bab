from pydantic import AnyHttpUrl, ValidationError


def is_web_address(text: str) -> bool:
    """Django's own validator refuses a bare host name, which is how containers reach one another."""
    try:
        url = AnyHttpUrl(text)
    except ValidationError:
        return False
    # Parsing forgives spaces and missing slashes, where an HTTP client would not.
    return url.port != 0 and text.isprintable() and " " not in text and text.lower().startswith(f"{url.scheme}://")
