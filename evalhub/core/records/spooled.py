"""A run's cases and traces between being read and being stored. Memory holds their ids, and a file holds the rest."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, KeysView
from typing import Any, NamedTuple

from evalhub.core.records.case import CaseRecord
from evalhub.core.records.trace import Simulation, TraceRecord, Usage
from evalhub.core.records.trace_rows import PlacedTrace
from evalhub.core.spool import Spool


class PackedTrace(NamedTuple):
    """The JSON that is stored, and the fields that starting a run reads, so that it parses no trace again."""

    file: str
    line: int
    names_no_case: bool
    case_id: str
    trial: int
    trace_id: str
    user_id: str
    model: str
    latency_ms: float | None
    tokens: int | None
    input: str
    question: str
    metadata: dict[str, Any]
    simulated_user: Simulation | None
    json: str

    @classmethod
    def of(cls, placed: PlacedTrace) -> "PackedTrace":
        record = placed.record
        return cls(
            file=placed.file,
            line=placed.line,
            names_no_case=placed.names_no_case,
            case_id=record.case_id,
            trial=record.trial,
            trace_id=record.trace_id,
            user_id=record.user_id,
            model=record.model,
            latency_ms=record.latency_ms,
            tokens=record.token_usage.total,
            input=record.input,
            question=record.question,
            metadata=record.metadata,
            simulated_user=record.simulated_user,
            json=record.model_dump_json(),
        )

    @property
    def record(self) -> TraceRecord:
        return TraceRecord.model_validate_json(self.json)


class SpooledTraces:
    def __init__(self, traces: Iterable[PackedTrace]) -> None:
        self._spool = Spool[tuple[Any, ...]]()  # a plain tuple is pickled without looking up its class
        self._places: dict[str, list[int]] = {}
        self.models: set[str] = set()
        self.metadata_names: dict[str, None] = {}  # in the order of the files
        self.user_calls: dict[str, list[Usage]] = defaultdict(list)  # of the simulated user, by model
        self.some_name_no_case = False
        for place, trace in enumerate(traces):
            self._spool.append(tuple(trace))
            self._places.setdefault(trace.case_id, []).append(place)
            self.models.add(trace.model)
            self.metadata_names |= dict.fromkeys(trace.metadata)
            self.some_name_no_case |= trace.names_no_case
            if trace.simulated_user:
                self.user_calls[trace.simulated_user.model] += trace.simulated_user.calls

    def __iter__(self) -> Iterator[PackedTrace]:
        return map(PackedTrace._make, self._spool)

    @property
    def case_ids(self) -> KeysView[str]:
        """In the order of the files."""
        return self._places.keys()

    def of_case(self, case_id: str) -> Iterator[PackedTrace]:
        return (PackedTrace._make(self._spool[place]) for place in self._places.get(case_id, ()))

    def first_of(self, case_id: str) -> PackedTrace:
        return PackedTrace._make(self._spool[self._places[case_id][0]])


class SpooledCases:
    def __init__(self, cases: Iterable[CaseRecord] = ()) -> None:
        self._spool = Spool[CaseRecord]()
        self.case_ids: set[str] = set()
        self.extend(cases)

    def append(self, case: CaseRecord) -> None:
        self._spool.append(case)
        self.case_ids.add(case.case_id)

    def extend(self, cases: Iterable[CaseRecord]) -> None:
        for case in cases:
            self.append(case)

    def __len__(self) -> int:
        return len(self._spool)

    def __iter__(self) -> Iterator[CaseRecord]:
        return iter(self._spool)
