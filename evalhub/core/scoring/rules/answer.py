import json
import re
import unicodedata
import warnings
from collections.abc import Callable
from decimal import Decimal
from typing import Annotated, Any, Literal, Self

from pydantic import BeforeValidator, Field, model_validator

from evalhub.core.json_text import as_text, decode, decode_if_json, identity
from evalhub.core.messages import UserError
from evalhub.core.messages.catalogue.marking import gettext_noop as _
from evalhub.core.patterns import compile_pattern, found, new_deadline
from evalhub.core.scoring.arguments import shortened
from evalhub.core.scoring.rules.base import Finding, Rule, Trial, failed, normalised, passed, unscored
from evalhub.core.values import Number

# The setting's name is also that of a method which pydantic no longer uses.
warnings.filterwarnings("ignore", 'Field name "schema" in "Answer" shadows')

_FOLDS: dict[str, Callable[[str], str]] = {"case_and_spacing": normalised, "case": str.lower, "nothing": str}
# Dates, times and fractions are taken whole, so that a part of one is never read as a number.
_NUMERAL = re.compile(r"(?<![a-z\d_.])(?<![a-z\d]-)(-?)[$€£¥]?(\.?\d++(?:[.,/:-]\d++)*+(?:e[+-]?\d++)?)", re.ASCII)
_GROUPED = re.compile(r"[1-9]\d{0,2}(,\d{3})+(\.\d+)?")
_DECIMAL = re.compile(r"(\d*[.,])?\d+(e[+-]?\d{1,3})?")
_STRICT = json.JSONDecoder(parse_constant=int)  # int refuses NaN and Infinity


class Answer(Rule):
    title = _("Answer")
    description = _("The answer must match a text, a pattern, a number or a JSON schema.")
    may_not_apply = False
    reasons = {
        "rule.answer.equal": _("The answer equals “%(value)s”."),
        "rule.answer.differs": _("The answer does not equal “%(value)s”."),
        "rule.answer.contains": _("The answer contains “%(value)s”."),
        "rule.answer.lacks": _("The answer does not contain “%(value)s”."),
        "rule.answer.matches": _("The answer matches the pattern %(value)s"),
        "rule.answer.no_match": _("The answer does not match the pattern %(value)s"),
        "rule.answer.near": _("The last number in the answer is %(found)s, which matches %(value)s."),
        "rule.answer.far": _("The last number in the answer is %(found)s, which does not match %(value)s."),
        "rule.answer.no_number": _("The answer has no number, or its last number cannot be read."),
        "rule.answer.not_a_number": _("The expected value “%(value)s” is not one number."),
        "rule.answer.json": _("The answer is valid JSON."),
        "rule.answer.not_json": _("The answer is not valid JSON."),
        "rule.answer.fits_schema": _("The answer matches the JSON schema."),
        "rule.answer.breaks_schema": _("The answer does not match the JSON schema at %(place)s: %(problem)s."),
        "rule.answer.too_slow": _("Checking the answer did not finish. Simplify the rule’s pattern or schema."),
        "rule.answer.unused": _("The rule %(rule)s has %(key)s, which match = %(match)s does not use."),
    }
    choices = {
        "equals": _("Equals the value"),
        "contains": _("Contains the value"),
        "not_contains": _("Does not contain the value"),
        "regex": _("Matches a regular expression"),
        "number": _("Its last number is the value"),
        "json": _("Is valid JSON"),
        "case_and_spacing": _("Letter case and spacing"),
        "case": _("Letter case"),
        "nothing": _("Nothing"),
    }

    type: Literal["answer"]
    match: Literal["equals", "contains", "not_contains", "regex", "number", "json"] = Field(
        "equals", title=_("The answer")
    )
    value: Annotated[str, BeforeValidator(as_text)] = Field(
        "", title=_("Value"), description=_("If empty, each case’s expected answer is used.")
    )
    ignore: Literal["case_and_spacing", "case", "nothing"] = Field(
        "case_and_spacing", title=_("When comparing text, ignore")
    )
    tolerance: Number | None = Field(
        None, ge=0, title=_("Tolerance"), description=_("For a number: the largest difference that passes.")
    )
    schema: dict[str, Any] | None = Field(None, title=_("JSON schema"))  # type: ignore[assignment]
    negate: bool = Field(False, title=_("Pass only if the answer does not match"))

    @model_validator(mode="after")
    def can_be_applied(self) -> Self:
        unused = {
            "tolerance": self.tolerance is not None and self.match != "number",
            "schema": self.schema is not None and self.match != "json",
            "ignore": self.ignore != "case_and_spacing" and self.match in ("regex", "number", "json"),
        }
        if key := next((key for key, is_unused in unused.items() if is_unused), None):
            raise UserError("rule.answer.unused", rule=self.label, key=key, match=self.match)
        if self.schema is not None:
            from evalhub.core.json_schema import validate_schema  # jsonschema is slow to load

            validate_schema(self.schema)
        readers: dict[str, Callable[[str], Any]] = {"regex": compile_pattern, "number": _one_number, "json": decode}
        if self.value and self.match in readers:
            readers[self.match](self.value)
        return self

    def needs_calls(self, trial: Trial) -> bool:
        return False

    def check(self, trial: Trial) -> Finding | None:
        try:
            finding = self._compare(trial.trace.final_answer, trial.case.expected_answer)
        except TimeoutError:
            return unscored("rule.answer.too_slow")
        except UserError as error:  # the expected answer is no number or pattern
            return Finding(None, error.message)
        is_reversed = self.negate != (self.match == "not_contains")
        return finding and finding._replace(passed=finding.passed != is_reversed)

    def _compare(self, answer: str, expected: str) -> Finding | None:
        """Each reason states a fact, so that it is also true when the rule is negated."""
        if self.match == "json":
            return self._json(answer, expected)
        fold, value = _FOLDS[self.ignore], self.value or expected.strip()
        if not fold(value):
            return None
        match self.match:
            case "number":
                return self._number(answer, _one_number(value))
            case "regex":
                is_met, yes, no = found(value, answer, new_deadline()), "rule.answer.matches", "rule.answer.no_match"
            case "equals":
                is_met, yes, no = fold(value) == fold(answer), "rule.answer.equal", "rule.answer.differs"
            case _:
                is_met, yes, no = fold(value) in fold(answer), "rule.answer.contains", "rule.answer.lacks"
        return passed(yes, value=shortened(value, 200)) if is_met else failed(no, value=shortened(value, 200))

    def _number(self, answer: str, wanted: Decimal) -> Finding:
        if (last := next(reversed(_numbers(answer)), None)) is None:
            return failed("rule.answer.no_number")
        value = f"{wanted} ± {self.tolerance:g}" if self.tolerance else str(wanted)
        if abs(last - wanted) <= Decimal(str(self.tolerance or 0)):
            return passed("rule.answer.near", found=str(last), value=value)
        return failed("rule.answer.far", found=str(last), value=value)

    def _json(self, answer: str, expected: str) -> Finding:
        try:
            _STRICT.decode(answer)
            data = decode(answer)
        except (ValueError, RecursionError, UserError):
            return failed("rule.answer.not_json")
        if self.schema is not None:
            from evalhub.core.json_schema import violation  # jsonschema is slow to load

            if error := violation(self.schema, data, new_deadline()):
                return failed("rule.answer.breaks_schema", place=error.json_path, problem=shortened(error.message, 300))
            if not self.value:
                return passed("rule.answer.fits_schema")
        if not self.value and isinstance(decode_if_json(expected), str):
            return passed("rule.answer.json")
        value = self.value or expected.strip()
        if identity(data) == identity(decode(value)):
            return passed("rule.answer.equal", value=shortened(value, 200))
        return failed("rule.answer.differs", value=shortened(value, 200))


def _one_number(text: str) -> Decimal:
    match _numbers(text):
        case [Decimal() as number]:
            return number
    raise UserError("rule.answer.not_a_number", value=shortened(text, 200))


def _numbers(text: str) -> list[Decimal | None]:
    """None for a date, a range or a fraction. The digits in a name such as A100 are no number."""
    plain = unicodedata.normalize("NFKC", text.replace("，", " ")).lower().replace("−", "-")
    return [_decimal(sign, digits) for sign, digits in _NUMERAL.findall(plain)]


def _decimal(sign: str, digits: str) -> Decimal | None:
    if len(digits) > 100:
        return None
    if _GROUPED.fullmatch(digits):
        return Decimal(sign + digits.replace(",", ""))
    return Decimal(sign + digits.replace(",", ".")) if _DECIMAL.fullmatch(digits) else None
