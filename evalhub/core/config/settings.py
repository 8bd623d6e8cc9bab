"""A project's settings: what ``evalhub.toml`` holds and the settings page edits."""

import zoneinfo
from collections.abc import Mapping
from typing import Any, Self

from babel.core import get_global
from pydantic import Field, ValidationError, field_serializer, field_validator, model_validator

from evalhub.core.config.errors import explain
from evalhub.core.config.feedback import FeedbackSettings
from evalhub.core.config.overlay import Settings, differences, keys_of, lay, nested, paths_of, value_at
from evalhub.core.config.suites import MAX_SUITES, vet_suite
from evalhub.core.config.thresholds import Thresholds
from evalhub.core.config.tools import Tools
from evalhub.core.messages import UserError
from evalhub.core.privacy.masking import Privacy
from evalhub.core.records.rubric import DEFAULT_DIMENSIONS, Dimension, stock_settings
from evalhub.core.scoring.rules import AnyRule
from evalhub.core.values import Count, Number, Value, storable

RESERVED_PARAMETERS = {"model", "messages", "stream"}
RATING_COLUMNS = {
    "case_id",
    "trial",
    "reviewer",
    "note",
    "wrong_step",
    "blind",
    "rated_at",
    "answer_id",
    "first_levels",
}


class ProjectSettings(Value):
    time_zone: str = "UTC"
    region: str = ""

    @field_validator("time_zone")
    @classmethod
    def is_known(cls, name: str) -> str:
        try:
            zoneinfo.ZoneInfo(name)
        except (KeyError, ValueError, OSError):
            raise UserError("config.unknown_zone", name=name) from None
        return name

    @field_validator("region")
    @classmethod
    def is_a_country(cls, code: str) -> str:
        code = code.strip().upper()
        if code and code not in get_global("territory_zones"):
            raise UserError("config.unknown_region", name=code)
        return code


class ChannelSettings(Value):
    timeout: Number = Field(60, gt=0, le=3600)
    max_retries: Count = Field(3, ge=0, le=20)


class Models(Value):
    primary_judge: str = Field("", max_length=200)
    arbiter_judge: str = Field("", max_length=200)
    agent_model: str = Field("", max_length=200)
    simulated_user: str = Field("", max_length=200)
    embedding: str = Field("", max_length=200)  # for feedback topics
    arbiter_channel: str = Field("", pattern=r"^[A-Za-z0-9_]*$")
    aliases: dict[str, str] = {}
    parameters: dict[str, dict[str, Any]] = {}  # more fields for each model's requests

    @field_validator("parameters")
    @classmethod
    def leave_the_request_whole(cls, parameters: dict[str, dict[str, Any]]) -> dict[str, dict[str, Any]]:
        for model, fields in parameters.items():
            if reserved := RESERVED_PARAMETERS & fields.keys():
                raise UserError("config.reserved_parameter", name=min(reserved), model=model)
        return parameters

    @model_validator(mode="after")
    def arbiter_has_a_primary(self) -> Self:
        if self.arbiter_judge and not self.primary_judge:
            raise UserError("config.arbiter_alone")
        return self

    def canonical(self, name: str) -> str:
        return self.aliases.get(name, name)

    def parameters_of(self, name: str) -> dict[str, Any]:
        return self.parameters.get(name) or self.parameters.get(self.canonical(name), {})


class Evaluation(Value):
    min_score: Number = Field(0.7, ge=0, le=1)
    disagreement_threshold: Number = Field(0.2, ge=0, le=1)
    audit_rate: Number = Field(0.1, ge=0, le=1)
    concurrency: Count = Field(8, ge=1, le=256)
    judge_weight: Number = Field(1, ge=0)
    judge_instructions: str = ""
    live_judge_rate: Number = Field(0, ge=0, le=1)


class AgentSettings(Value):
    timeout: Number = Field(300, gt=0)
    max_tool_calls: Count = Field(50, ge=0)
    max_turns: Count = Field(20, ge=1, le=1000)  # of a simulated user
    fixture_concurrency: Count = Field(1, ge=1, le=256)  # trials that share a fixture's state must not overlap
    system_prompt: str = ""


class HumanReview(Value):
    sample_rate: Number = Field(0.15, ge=0, le=1)
    weekly_budget: Count = Field(100, ge=0)
    min_reviewers: Count = Field(2, ge=1, le=10)
    kappa_threshold: Number = Field(0.6, ge=0, le=1)


class Price(Value):
    """Per million tokens."""

    input: Number = Field(ge=0)
    output: Number = Field(ge=0)
    cached_input: Number | None = Field(None, ge=0, exclude_if=lambda price: price is None)  # by default, as input


class CostSettings(Value):
    currency: str = Field("USD", max_length=8)
    prices: dict[str, Price] = {}
    cap_per_run: Number | None = Field(None, gt=0)


class Config(Value):
    project: ProjectSettings = ProjectSettings()
    channel: ChannelSettings = ChannelSettings()
    models: Models = Models()
    evaluation: Evaluation = Evaluation()
    agent: AgentSettings = AgentSettings()
    dimensions: list[Dimension] = DEFAULT_DIMENSIONS
    tools: Tools = Tools()
    rules: list[AnyRule] = []
    human_review: HumanReview = HumanReview()
    feedback: FeedbackSettings = FeedbackSettings()
    thresholds: Thresholds = Thresholds()
    privacy: Privacy = Privacy()
    cost: CostSettings = CostSettings()
    suites: dict[str, Settings] = {}  # what each lays over the rest, as checked by ``parse_config``

    @field_validator("dimensions", mode="before")
    @classmethod
    def from_table(cls, table: Any) -> Any:
        """A bare number is a weight, and a default dimension keeps whatever the table leaves unsaid."""
        if not isinstance(table, dict):
            return table
        entries = {name: entry if isinstance(entry, dict) else {"weight": entry} for name, entry in table.items()}
        return [stock_settings(name, entry.get("scale")) | entry | {"name": name} for name, entry in entries.items()]

    @field_validator("dimensions")
    @classmethod
    def can_be_scored(cls, dimensions: list[Dimension]) -> list[Dimension]:
        if not any(dimension.weight for dimension in dimensions):
            raise UserError("config.no_weight")
        taken = {"", *RATING_COLUMNS}
        checklists = tuple(f"{d.name}#" for d in dimensions if d.scale.depends_on_case)  # the keys of their points
        for dimension in dimensions:
            if dimension.name.strip().casefold() in taken or dimension.name.startswith(checklists):
                raise UserError("config.dimension_name", name=dimension.name)
            taken.add(dimension.name.strip().casefold())
        return dimensions

    @field_serializer("dimensions")
    def as_table(self, dimensions: list[Dimension]) -> dict[str, Any]:
        return {d.name: d.model_dump(mode="json", exclude={"name"}) for d in dimensions}

    @property
    def zone(self) -> zoneinfo.ZoneInfo:
        return zoneinfo.ZoneInfo(self.project.time_zone)

    @property
    def region(self) -> str:
        """The country whose phone numbers and legacy encodings to expect. Empty for a zone such as UTC."""
        zone = get_global("zone_aliases").get(self.project.time_zone, self.project.time_zone)
        country = self.project.region or get_global("zone_territories").get(zone, "")
        return "" if country in {"ZZ", "001"} else str(country)

    def chosen(self) -> dict[str, Any]:
        """The settings that someone set, as against those left to their defaults."""
        return self.model_dump(mode="json", exclude_unset=True)

    def overlaid(self, changes: Mapping[str, Any]) -> "Config":
        return parse_config(lay(self.chosen(), changes))

    def for_suite(self, name: str) -> "Config":
        """The settings that apply to that suite. Of ``suites``, its own table stays, to tell where they came from."""
        own = self.suites.get(name)
        if not own:
            return self.model_copy(update={"suites": {}}) if self.suites else self
        return _with_suite(self, own).model_copy(update={"suites": {name: own}})

    def changes_to(self, other: "Config") -> dict[str, Any]:
        """The least overlay that turns these settings into those."""
        return differences(self.model_dump(mode="json"), other.model_dump(mode="json"))

    def changes_for_run(self, suite: str, used: "Config") -> dict[str, Any]:
        """The overlay under which the suite gets the settings that a run used. What the suite owned stays its own."""
        changes = self.for_suite(suite).changes_to(used)
        changes.pop("suites", None)
        owned = {*paths_of(used.suites.get(suite, {})), *paths_of(self.suites.get(suite, {}))}
        return nested(
            {("suites", suite, *path) if path in owned else path: value_at(changes, path) for path in paths_of(changes)}
        )

    def overridden_in(self, other: "Config") -> list[str]:
        """The keys that someone chose here, and that have another value there."""
        chosen = keys_of(self.chosen())
        return [key for key in keys_of(self.changes_to(other)) if key in chosen]


def parse_config(data: Mapping[str, Any]) -> Config:
    config = _validated(data)
    if len(config.suites) > MAX_SUITES:
        raise UserError("config.too_many_suites", limit=MAX_SUITES)
    suites = {name: _checked_suite(config, name, own) for name, own in config.suites.items()}
    return config.model_copy(update={"suites": suites}) if suites else config


def _validated(data: Mapping[str, Any]) -> Config:
    try:
        return Config.model_validate(storable(data))
    except ValidationError as error:
        raise explain(error, data, Config) from None


def _with_suite(config: Config, own: Settings) -> Config:
    return _validated(lay(config.chosen() | {"suites": {}}, own))


def _checked_suite(config: Config, name: str, own: Settings) -> Settings:
    """Written out in full, so that two spellings of a setting compare as equal."""
    try:
        vet_suite(name, own, Config.model_fields)
        whole = _with_suite(config, own).model_dump(mode="json", exclude_none=True)
    except UserError as error:
        raise error.at(f"suites.{name[:100]}") from None
    return nested({path: value_at(whole, path) for path in paths_of(own)})
