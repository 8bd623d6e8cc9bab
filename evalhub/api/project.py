"""The project as a whole: its settings, and erasing people from it."""

from typing import Any

from ninja import Body, Field, Router, Schema

from evalhub.api.auth import AdminKey
from evalhub.common.access import ApiRequest
from evalhub.common.progress import Done, own_progress
from evalhub.core.config.settings import Config
from evalhub.maintenance.erasure import Erasure, erase, preview_erasure
from evalhub.projects.projects import push_settings

router = Router(tags=["project"])


class Settings(Schema):
    project: str
    config: dict[str, Any]
    overridden: list[str] = []
    kept_edits: list[str] = []


@router.get("/config", response=Settings)
def show_config(request: ApiRequest) -> Settings:
    """Get the stored settings, in the same structure as evalhub.toml."""
    return _settings(request, request.auth.config)


@router.patch("/config", response=Settings)
def push_config(request: ApiRequest, changes: Body[dict[str, Any]], force: bool = False) -> Settings:
    """Update the stored settings with these values.

    A setting that was edited in the browser keeps its edit if you send its old value again, unless `force` is set.
    """
    kept = push_settings(request.auth, changes, force=force)
    return _settings(request, request.auth.config).model_copy(update={"kept_edits": kept})


@router.post("/config/preview", response=Settings)
def preview_config(request: ApiRequest, changes: Body[dict[str, Any]]) -> Settings:
    """Check these settings, and see which stored ones they override. Nothing is stored."""
    return _settings(request, request.auth.config.overlaid(changes))


def _settings(request: ApiRequest, config: Config) -> Settings:
    return Settings(
        project=request.auth.name,
        config=config.model_dump(mode="json", exclude_none=True),
        overridden=request.auth.config.overridden_in(config),
    )


class People(Schema):
    user_ids: list[str] = Field(min_length=1, max_length=1000)


@router.post("/erasures/preview", response=Erasure)
def preview(request: ApiRequest, people: People) -> Erasure:
    """Count the records whose text an erasure would delete. Nothing is changed."""
    return preview_erasure(request.auth, people.user_ids)


@router.post("/erasures", response=Erasure, auth=AdminKey())
def erase_people(request: ApiRequest, people: People) -> Erasure:
    """Permanently delete these users' text everywhere in the project. Scores are kept. This cannot be undone.

    This request needs an admin key. It returns when the erasure is complete.
    """
    return erase(request.auth, people.user_ids)


@router.get("/erasures/progress", response=Done)
def show_progress(request: ApiRequest) -> Done:
    """See how far this key's erasure has come, in records. `total` is null unless records are being erased."""
    return own_progress(request.auth.pk)
