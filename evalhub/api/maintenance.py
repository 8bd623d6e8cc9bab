from ninja import Field, Router, Schema

from evalhub.api.auth import AdminKey
from evalhub.common.access import ApiRequest
from evalhub.maintenance.erasure import Erasure, erase, preview_erasure

router = Router(tags=["project"])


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
