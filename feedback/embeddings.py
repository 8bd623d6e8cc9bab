"""The drafts' questions as vectors. Each is stored as soon as it arrives, so that no question is paid for twice."""

import base64
import time
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import numpy as np

from evalhub.common.bulk import insert_many
from evalhub.common.conflicts import project_transaction
from evalhub.core.config.channels import channel_named
from evalhub.core.messages import UserError
from evalhub.core.values import digest
from evalhub.judges.embeddings import InputRefusedError, embed
from evalhub.judges.endpoints import saved_channel
from evalhub.models import Project
from feedback import drafts
from feedback.models import Embedding, Grouping
from feedback.parsing.similarity import PROBES, SimilarityRange

BATCH = 64
LONGEST_CALL = LONGEST_TURN = 60  # seconds: the tick has other work


class Embedder:
    def __init__(self, project: Project) -> None:
        self.project, self.model, self.batch = project, project.config.models.embedding, BATCH

    def similarity_range(self) -> SimilarityRange:
        grouping = Grouping.objects.get(project=self.project)
        if not grouping.similarity or grouping.similarity.model != self.model:
            probes = [vector for batch in self._batches(PROBES, may_skip=False) for vector in batch.values()]
            if len({len(vector) for vector in probes}) > 1:
                raise UserError("topics.no_vectors")
            grouping.similarity = SimilarityRange.measured(self.model, np.array(probes))
            grouping.save(update_fields=["similarity"])
        return grouping.similarity

    def vectors_of(self, questions: Mapping[int, str], dimensions: int) -> dict[int, Any] | None:
        """By draft, without those that were refused. None if some are left for the next turn."""
        keys = {pk: digest([self.model, text]) for pk, text in questions.items()}
        rows = Embedding.objects.filter(draft__case__project=self.project).values_list("key", "vector")
        wanted = set(keys.values())
        known = {key: _unpacked(vector) for key, vector in rows.iterator() if key in wanted}
        asking: dict[str, list[int]] = {}
        for pk, text in questions.items():
            if keys[pk] not in known:
                asking.setdefault(text, []).append(pk)

        deadline = time.monotonic() + LONGEST_TURN
        for batch in self._batches(list(asking)):
            if any(len(vector) not in (0, dimensions) for vector in batch.values()):
                self._start_again()
            packed = {pk: _packed(vector) for text, vector in batch.items() for pk in asking[text]}
            with project_transaction(self.project.pk):
                kept = drafts.with_text(packed)  # an erasure may have come during the call
                new = [Embedding(draft_id=pk, key=keys[pk], vector=packed[pk]) for pk in kept]
                insert_many(new, unique=["draft"], update=["key", "vector"])
            known |= {keys[pk]: _unpacked(vector) for pk, vector in packed.items()}
            if time.monotonic() > deadline and len(known) < len(wanted):
                return None
        return {pk: known[key] for pk, key in keys.items() if len(known[key])}

    def _batches(self, texts: Sequence[str], *, may_skip: bool = True) -> Iterator[dict[str, Any]]:
        """Endpoints differ in how many texts they take at once, so a batch that is refused is halved."""
        done, size = 0, self.batch
        while batch := texts[done : done + size]:
            try:
                vectors = self._embed(batch)
            except InputRefusedError:
                if len(batch) > 1:
                    size = len(batch) // 2
                    continue
                if not may_skip:
                    raise
                self._embed(PROBES[:1])  # if this is refused too, the question was not the cause
                vectors, size = [[]], self.batch
            yield dict(zip(batch, vectors, strict=True))
            done += len(batch)

    def _embed(self, texts: Sequence[str]) -> Any:
        channel, mask = channel_named(saved=saved_channel(self.project)), self.project.masker
        timeout = min(self.project.config.channel.timeout, LONGEST_CALL)
        return embed(channel, self.model, [mask(text) for text in texts], timeout)

    def _start_again(self) -> None:
        """Another model now has this name, and its vectors cannot be compared with the stored ones."""
        with project_transaction(self.project.pk):
            Embedding.objects.filter(draft__case__project=self.project).delete()
            Grouping.objects.filter(project=self.project).update(similarity=None)
        raise UserError("topics.other_model", model=self.model)


def _packed(vector: Any) -> str:
    return base64.b64encode(np.asarray(vector, "<f2").tobytes()).decode()


def _unpacked(text: str) -> Any:
    return np.frombuffer(base64.b64decode(text), "<f2")
