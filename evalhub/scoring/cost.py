"""What model calls cost. An unknown price or token count makes the cost unknown, not free."""

from collections.abc import Iterable

from evalhub.formats.config import Config, Price
from evalhub.formats.records import Usage


def price_of(model: str, config: Config) -> Price | None:
    prices = config.cost.prices
    return prices.get(model) or prices.get(config.models.canonical(model))


def cost_of(model: str, usage: Usage, config: Config) -> float | None:
    price = price_of(model, config)
    if price is None or usage.input is None or usage.output is None:
        return None
    return (usage.input * price.input + usage.output * price.output) / 1_000_000


def total(costs: Iterable[float | None]) -> float | None:
    amounts = list(costs)
    return None if None in amounts else sum(filter(None, amounts))
