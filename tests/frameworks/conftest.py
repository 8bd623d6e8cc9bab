from tests.sdk.conftest import isolated, serve  # noqa: F401
