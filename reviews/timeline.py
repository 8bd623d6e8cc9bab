"""What the case page shows of reviews."""

from evalhub.models import Case, User
from reviews.blindness import visible
from reviews.models import Rating


def ratings_of_case(case: Case, user: User) -> list[Rating]:
    ratings = visible(Rating.objects.filter(item__version__case=case), user)
    shown = ratings.select_related("reviewer", "item__run", "item__ruling__lead")
    return list(shown.defer("item__run__config").order_by("-created_at"))


def withheld_of_case(case: Case, user: User) -> int:
    ratings = Rating.objects.filter(item__version__case=case)
    return ratings.exclude(pk__in=visible(ratings, user).values("pk")).count()
