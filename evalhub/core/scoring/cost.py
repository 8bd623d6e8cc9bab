"""What model calls cost. An unknown price or token count makes the cost unknown, not free."""

from collections.abc import Iterable

from evalhub.core.config.settings import Config, Price
from evalhub.core.records.trace import Usage


def price_of(model: str, config: Config) -> Price | None:
    prices = config.cost.prices
    return prices.get(model) or prices.get(config.models.canonical(model))


def cost_of(model: str, usage: Usage, config: Config) -> float | None:
    price = price_of(model, config)
    if price is None or usage.input is None or usage.output is None:
        return None
    cached, cached_price = usage.cached or 0, price.input if price.cached_input is None else price.cached_input
    return ((usage.input - cached) * price.input + cached * cached_price + usage.output * price.output) / 1_000_000


def with_missing_prices(config: Config, other: Config) -> Config:
    """Its own prices stand. A judge that has none takes the other's, unless that would mix two currencies."""
    if (config.cost.prices or config.cost.cap_per_run) and config.cost.currency != other.cost.currency:
        return config
    models = config.models
    found = {
        model: price
        for model in (models.primary_judge, models.arbiter_judge, models.simulated_user)
        if price_of(model, config) is None
        and (price := price_of(model, other) or price_of(models.canonical(model), other))
    }
    changes = {"prices": config.cost.prices | found, "currency": other.cost.currency}
    return config.model_copy(update={"cost": config.cost.model_copy(update=changes)})


def total(costs: Iterable[float | None]) -> float | None:
    amounts = list(costs)
    return None if None in amounts else sum(filter(None, amounts))
