"""promptfoo configs, lists of tests and test CSVs. No file that they name is opened, and no code in them is run."""

import re
from collections.abc import Iterator
from itertools import product
from math import prod
from typing import Any, TypeVar

from evalhub.core.json_text import as_text, encode
from evalhub.core.limits import MAX_EXPANDED_CASES, MAX_EXPANDED_CHARACTERS, MAX_NESTING
from evalhub.core.messages import UserError, message, some_of
from evalhub.core.records.importers.base import ID_NAMES, QUESTION_NAMES, Fields, Import, Values, stated, unconverted
from evalhub.core.records.importers.promptfoo_assertions import (
    OUTSIDE,
    assertion_in_cell,
    rendered,
    rendered_size,
    rubric_points,
    rules_for,
    variables_in,
)
from evalhub.core.tables import cells

T = TypeVar("T")

_CONVERTED = {"description", "tests", "defaultTest", "scenarios", "assertionTemplates", "$schema"}
_CONVERTED_OF_A_TEST = {"description", "vars", "assert", "options", "metadata", "threshold", "assertScoringFunction"}
_SWITCHES = {"disableDefaultAsserts", "disableVarExpansion"}
_CODE = ("transform", "postprocess", "transformVars", "assertScoringFunction")  # it changes what assertions mean
_ASSERTION_COLUMN = re.compile("__expected", re.IGNORECASE)
_ANSWER_VARIABLE = re.compile("expected|(correct_?|gold_?)?answer$|ground_?truth|reference(_?answer)?$", re.IGNORECASE)
_CONFIG_COLUMN = re.compile(r"__config:__expected(\d{0,4}):threshold")


def cases(fields: Fields, state: Import) -> list[Values] | None:
    row = fields.rest
    if any(_ASSERTION_COLUMN.match(name) for name in row):
        return [_case_in_table(row, state)]
    if fields.has_any("case_id", "input"):
        return None
    if "tests" in row or "scenarios" in row or ("prompts" in row and "providers" in row):
        return _Config(row, state).cases()
    if ("vars" in row or "assert" in row) and not fields.has_any(*QUESTION_NAMES):
        return _Config({"tests": [row]}, state).cases()
    return None


class _Config:
    def __init__(self, config: Values, state: Import) -> None:
        self.config, self.state = config, state
        self.other_files: list[str] = []
        default = self._resolved(config.get("defaultTest"))
        if isinstance(default, str) or "$ref" in Fields(default):  # in another file, and it may hold assertions
            default = {"assert": [{"type": "defaultTest", "value": default}]}
        self.default: Values = _of_kind(default, dict, "defaultTest")
        prompts = config.get("prompts")
        self.prompt_size = len(as_text(prompts))
        self.prompt = prompts[0] if isinstance(prompts, list) and len(prompts) == 1 else prompts

    def cases(self) -> list[Values]:
        self.state.leave_out("promptfoo", (name for name in self.config if name not in _CONVERTED))
        rows = [row for test in self._tests() for row in self._cases_of(test)]
        if self.other_files:
            problem = message("convert.other_files", names=some_of(self.other_files))
            if not rows:
                raise UserError.of(problem)
            self.state.upload.note(problem)
        return rows

    def _tests(self) -> Iterator[Values]:
        scenarios = list(self._listed(self.config.get("scenarios")))
        for test in self._listed(self.config.get("tests") or ([] if "scenarios" in self.config else [{}])):
            yield self._merged(test)
        for scenario in scenarios:
            for shared, test in product(self._listed(scenario.get("config")), self._listed(scenario.get("tests", {}))):
                yield self._merged(shared, test)

    def _listed(self, value: Any) -> Iterator[Values]:
        for entry in map(self._resolved, value if isinstance(value, list) else [] if value is None else [value]):
            if isinstance(entry, str) or Fields(entry).has_any("path", "$ref"):
                self.other_files.append(cells.excerpt(Fields(entry).get("path", "$ref") or entry))
            else:
                yield _of_kind(entry, dict, "tests")

    def _merged(self, *parts: Values) -> Values:
        """As promptfoo lays a test over its scenario and defaultTest."""
        layers = [self.default, *parts]
        test = {key: value for layer in layers for key, value in layer.items()}
        for key in ("vars", "options", "metadata"):
            tables = [self._resolved(layer.get(key)) for layer in layers]
            if key == "vars":
                tables = [{"vars": f"file://{each}"} if _names_files(each) else each for each in tables]
            test[key] = {name: value for table in tables for name, value in _of_kind(table, dict, key).items()}
        asserting = parts if test["options"].get("disableDefaultAsserts") is True else layers
        lists = [_of_kind(self._resolved(layer.get("assert")), list, "assert") for layer in asserting]
        return test | {"assert": [self._resolved(assertion) for each in lists for assertion in each]}

    def _resolved(self, value: Any) -> Any:
        """A reference within the file, such as {$ref: "#/assertionTemplates/polite"}. Any other stays as it is."""
        for _ in range(MAX_NESTING):
            path = value.get("$ref") if isinstance(value, dict) and len(value) == 1 else None
            target: Any = self.config if isinstance(path, str) and path.startswith("#/") else None
            for key in str(path).split("/")[1:]:
                target = target.get(key) if isinstance(target, dict) else None
            if target is None:
                break
            value = target
        return value

    def _cases_of(self, test: Values) -> Iterator[Values]:
        """A variable with a list of texts gives a case for each of them."""
        options = test["options"]
        self.state.leave_out("promptfoo", (f"tests.{key}" for key in test if key not in _CONVERTED_OF_A_TEST))
        self.state.leave_out("promptfoo", (f"options.{key}" for key in options if key not in {*_SWITCHES, *_CODE}))
        expands = not options.get("disableVarExpansion")
        choices = [
            value if expands and isinstance(value, list) and value and isinstance(value[0], str) else [value]
            for value in test["vars"].values()
        ]
        longest = sum(max(len(encode(value)) for value in values) for values in choices)
        count = prod(map(len, choices))
        self.state.spend(count * max(longest, self.prompt_size // 20, MAX_EXPANDED_CHARACTERS // MAX_EXPANDED_CASES))
        for part in (test["metadata"], options, *test["assert"]):  # one by one, since each may be a reference
            self.state.spend(count * len(encode(part)))
        for chosen in product(*choices):
            yield self._case(test, dict(zip(test["vars"], chosen, strict=True)))

    def _case(self, test: Values, variables: Values) -> Values:
        others = Fields(variables)
        named = others.get(*ID_NAMES) if len(variables) > 1 else None
        others.take("case_id")
        answers = _take_answers(others, test, self.prompt)
        question = _take_question(others, self.prompt, self.state)
        labels = Fields(test["metadata"] | stated(description=test.get("description")))
        named = labels.take(*ID_NAMES) or named
        case_id = self.state.id_for(_identity(question, others.rest)) if named is None else named
        return {
            "case_id": case_id if named is None else self.state.unique(cells.identifier(named, "case_id")),
            "input": question,
            "context": others.rest or None,
            "category": labels.take("category"),
            "metadata": labels.rest | answers,
            **_checks(test, variables, self.state),
        }


def _case_in_table(row: Values, state: Import) -> Values:
    """Columns that start with two underscores are promptfoo's. The others are variables, or EvalHub's own."""
    special = {name: value for name, value in row.items() if name.startswith("__") and value is not None}
    variables = {name: value for name, value in row.items() if not name.startswith("__")}
    written = (as_text(special.pop(name)) for name in list(special) if _ASSERTION_COLUMN.match(name))
    assertions = [assertion_in_cell(text.strip()) for text in written]
    for name in list(special):
        if (column := _CONFIG_COLUMN.fullmatch(name)) and 0 < (place := int(column[1] or 1)) <= len(assertions):
            assertions[place - 1]["threshold"] = cells.number(special.pop(name), name)
    metric, threshold = special.pop("__metric", None), cells.number(special.pop("__threshold", None), "__threshold")
    test: Values = {
        "assert": [each | stated(metric=metric) for each in assertions],
        "threshold": threshold,
        "options": {},
    }

    others = Fields(variables)
    named = others.take(*ID_NAMES)
    columns = {name: state.names.column(name) for name in others.rest}
    own = state.names.apply(
        {name: others.take(name) for name, column in columns.items() if column not in (None, "input", "case_id")}
    )
    own = stated(**own, **_take_answers(others, test, None))
    question = _take_question(others, None, state)
    context = stated(**others.rest)
    checks = _checks(test, variables, state)
    for name, read in (("case_rules", cells.items), ("expected_answer_points", cells.sentences)):
        checks[name] = [*(read(own.get(name), name) or []), *checks[name]]
    labels = {name.removeprefix("__").removeprefix("metadata:"): value for name, value in special.items()}
    case_id = state.id_for(_identity(question, own.get("context", context))) if named is None else named
    if context and "context" in own:
        context["context"] = own.pop("context")
    return labels | {"case_id": case_id, "input": question, "context": context or None} | own | checks


def _take_answers(variables: Fields, test: Values, prompt: Any) -> Values:
    """Variables that are for the assertions. In the context, they would tell the agent what to answer."""
    checked, shown = variables_in(encode(test["assert"])), variables_in(as_text(prompt))
    is_known = bool(shown) and not any(mark in as_text(prompt) for mark in (*OUTSIDE, "{%", "|"))
    hidden = [name for name in variables.rest if _ANSWER_VARIABLE.match(name) or (is_known and name in checked)]
    return {name: variables.take(name) for name in hidden if name not in shown and len(variables.rest) > 1}


def _take_question(variables: Fields, prompt: Any, state: Import) -> Any:
    """The prompt is a part of the agent. It is used only where no variable is clearly the question."""
    if (question := variables.take(*QUESTION_NAMES)) is not None:
        return question
    given = stated(**variables.rest)
    if len(given) == 1:
        return variables.take(*given)
    is_text = isinstance(prompt, str) and not prompt.startswith(OUTSIDE) and " " in prompt.strip()
    if is_text:
        state.spend(len(prompt) + rendered_size(prompt, given))
        if text := rendered(prompt, given):
            return text
    if not given:
        raise UserError("convert.no_input")
    return given


def _identity(question: Any, context: Any) -> Any:
    return [question, dict(sorted(context.items())) if isinstance(context, dict) else context] if context else question


def _checks(test: Values, variables: Values, state: Import) -> Values:
    state.spend(rendered_size(encode(test["assert"]), variables))
    settings = test | test["options"]
    blockers = [unconverted(key, settings[key]) for key in _CODE if settings.get(key)]
    blockers += [
        unconverted(f"vars.{name}", value)
        for name, value in variables.items()
        if isinstance(value, str) and value.startswith(OUTSIDE)
    ]
    if any(settings.get(key) for key in _CODE):  # applied to the plain answer, they could fail a good one
        rules = [unconverted(as_text(Fields(each).get("type") or "assert"), each) for each in test["assert"]]
    else:
        rules = [rule for assertion in test["assert"] for rule in rules_for(assertion, variables)]
    if test.get("threshold") not in (None, 1):  # some assertions may fail, and EvalHub has no such rule
        rules = [rule | {"required": False} for rule in rules]
        blockers.append(unconverted("threshold", test["threshold"]))
    return {"case_rules": [*rules, *blockers], "expected_answer_points": rubric_points(test["assert"], variables)}


def _names_files(variables: Any) -> bool:
    return isinstance(variables, str | list) or (isinstance(variables, dict) and "$ref" in variables)


def _of_kind(value: Any, kind: type[T], key: str) -> T:
    if value is None:
        return kind()
    if not isinstance(value, kind):
        raise UserError("convert.bad_test", key=key, value=cells.excerpt(value))
    return value
