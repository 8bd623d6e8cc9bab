"""The project as a whole: its settings, and erasing people from it."""

from typing import Any

from ninja import Body, Field, Router, Schema

from evalhub.api.auth import AdminKey
from evalhub.common.access import ApiRequest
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
    """The stored settings, in the shape of evalhub.toml."""
    return _settings(request, request.auth.config)


@router.patch("/config", response=Settings)
def push_config(request: ApiRequest, changes: Body[dict[str, Any]], force: bool = False) -> Settings:
    """Store these settings over the present ones.

    One that comes as it did last time, and was since edited in the browser, stays as edited unless `force` is set.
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
    """Count what an erasure would blank. Nothing is changed."""
    return preview_erasure(request.auth, people.user_ids)


@router.post("/erasures", response=Erasure, auth=AdminKey())
def erase_people(request: ApiRequest, people: People) -> Erasure:
    """Blank these people's words, wherever they went in the project, and keep the scores. It cannot be undone.

    It needs an admin key.
    """
    return erase(request.auth, people.user_ids)
