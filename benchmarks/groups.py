"""Recurrent groups, in sentences a second: 2,000 words, 128 units, 50 sentences of 5 to 39 words.

A group is set against the fused layer of the same network. An encoder-decoder with attention is set
against the same model in eager PyTorch, on padded batches.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from benchmarks.harness import Ratio, best_rates
from paddle_compat import integer_value, integer_value_sequence
from paddle_compat import swig_paddle as api
from paddle_compat.config import helpers as h
from paddle_compat.config import parse_config
from paddle_compat.feeding.converter import DataProviderConverter

WORDS, SIZE, BATCH, BEAM, LENGTH = 2000, 128, 50, 3, 20
END = 1
SENTENCE = integer_value_sequence(WORDS)

Batch = list[tuple[list[int], list[int]]]
Job = Callable[[Batch], object]


def _config(network: Callable[[], Any]) -> Any:
    def whole() -> None:
        h.settings(batch_size=BATCH, learning_method=h.AdamOptimizer())
        h.outputs(network())

    return parse_config(whole)


def _trainer(network: Callable[[], Any], types: list[Any]) -> Callable[[list[Any]], object]:
    config, convert = _config(network), DataProviderConverter(types)
    machine = api.GradientMachine.createFromConfigProto(config.model_config)
    trainer = api.Trainer.create(config, machine)
    trainer.startTrain()
    trainer.startTrainPass()
    return lambda samples: trainer.trainOneDataBatch(len(samples), convert(samples))


def _embedded(name: str) -> Any:
    return h.embedding_layer(h.data_layer(name, WORDS), SIZE)


def _classifier(recurrent: Callable[..., Any]) -> Job:
    def network() -> Any:
        chances = h.fc_layer(h.last_seq(recurrent(_embedded("x"), SIZE)), 2, h.SoftmaxActivation())
        return h.classification_cost(chances, h.data_layer("y", 2))

    step = _trainer(network, [SENTENCE, integer_value(2)])
    return lambda batch: step([(source, source[0] % 2) for source, _ in batch])


def _encoder() -> list[Any]:
    encoded = h.simple_gru2(_embedded("source"), SIZE)
    keys = h.mixed_layer(SIZE, h.full_matrix_projection(encoded))
    return [h.StaticInput(encoded), h.StaticInput(keys)]


def _decode(encoded: Any, keys: Any, word: Any) -> Any:
    state = h.memory("state", SIZE)
    terms = [h.full_matrix_projection(x) for x in (h.simple_attention(encoded, keys, state), word)]
    state = h.gru_step_layer(h.mixed_layer(3 * SIZE, terms), state, name="state")
    return h.fc_layer(state, WORDS, h.SoftmaxActivation(), bias_attr=h.ParamAttr(name="prior"))


def _our_training() -> Job:
    def network() -> Any:
        chances = h.recurrent_group(_decode, [*_encoder(), _embedded("target")])
        return h.classification_cost(chances, h.data_layer("next", WORDS))

    step = _trainer(network, [SENTENCE] * 3)
    return lambda batch: step([(source, target, target) for source, target in batch])


def _our_search() -> Job:
    def network() -> Any:
        inputs = [*_encoder(), h.GeneratedInput(WORDS, "words", SIZE)]
        return h.beam_search(_decode, inputs, 0, END, BEAM, LENGTH)

    machine = api.GradientMachine.createFromConfigProto(_config(network).model_config)
    machine.randParameters()
    # No sentence ends early, so that both sides do the same work.
    [prior] = (each for each in machine.getParameters() if each.getName() == "prior")
    prior.getBuf(api.PARAMETER_VALUE).toNumpyArrayInplace()[END] = -30
    convert = DataProviderConverter([SENTENCE])

    def search(batch: Batch) -> None:
        found = machine.forwardTest(convert([(source,) for source, _ in batch]))[0]["id"]
        if found is None or len(found) != len(batch) * BEAM * (LENGTH + 2):
            raise RuntimeError("a sentence ended early")

    return search


class _Translator(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.source_table, self.target_table = nn.Embedding(WORDS, SIZE), nn.Embedding(WORDS, SIZE)
        self.encoder, self.cell = nn.GRU(SIZE, SIZE, batch_first=True), nn.GRUCell(2 * SIZE, SIZE)
        self.to_key, self.to_query = nn.Linear(SIZE, SIZE), nn.Linear(SIZE, SIZE)
        self.to_score, self.to_word = nn.Linear(SIZE, 1), nn.Linear(SIZE, WORDS)
        self.optimizer = torch.optim.Adam(self.parameters(), fused=True)

    @staticmethod
    def _padded(batch: Batch, side: int) -> Tensor:
        rows = [torch.tensor(pair[side]) for pair in batch]
        return nn.utils.rnn.pad_sequence(rows, batch_first=True)

    def _encode(self, batch: Batch) -> list[Tensor]:
        ids = self._padded(batch, 0)
        encoded = self.encoder(self.source_table(ids))[0]
        return [encoded, self.to_key(encoded), (ids == 0) * -1e9]

    def _decode(self, state: Tensor, word: Tensor, source: list[Tensor]) -> Any:
        encoded, keys, mask = source
        scores = self.to_score(torch.tanh(keys + self.to_query(state)[:, None]))[..., 0] + mask
        context = torch.bmm(scores.softmax(1)[:, None], encoded)[:, 0]
        return self.cell(torch.cat([context, word], 1), state)

    def learn(self, batch: Batch) -> None:
        source, target = self._encode(batch), self._padded(batch, 1)
        states = [torch.zeros(len(batch), SIZE)]
        for word in self.target_table(target).unbind(1):
            states.append(self._decode(states[-1], word, source))
        self.optimizer.zero_grad()
        scores = self.to_word(torch.stack(states[1:], 1)[target > 0])
        nn.functional.cross_entropy(scores, target[target > 0]).backward()
        self.optimizer.step()

    @torch.inference_mode()
    def search(self, batch: Batch) -> None:
        count = len(batch)
        source = [each.repeat_interleave(BEAM, 0) for each in self._encode(batch)]
        state, paths = torch.zeros(count * BEAM, SIZE), torch.zeros(count * BEAM, 1).long()
        totals = torch.tensor([0] + [-1e9] * (BEAM - 1)).repeat(count)
        for _ in range(LENGTH):
            state = self._decode(state, self.target_table(paths[:, -1]), source)
            longer = totals.view(-1, 1) + self.to_word(state).log_softmax(1)
            totals, best = longer.view(count, -1).topk(BEAM)
            parents = (best // WORDS + BEAM * torch.arange(count)[:, None]).view(-1)
            state = state[parents]
            paths = torch.cat([paths[parents], (best % WORDS).view(-1, 1)], 1)


def run() -> Iterator[Ratio]:
    api.initPaddle("--use_gpu=0", "--trainer_count=1", "--log_period=1000000", "--dot_period=0")
    torch.set_num_threads(1)
    random = np.random.default_rng(0)

    def sentence() -> list[int]:
        return list(random.integers(2, WORDS, random.integers(5, 40)).tolist())

    batches = [[(sentence(), sentence()) for _ in range(BATCH)] for _ in range(3)]

    def compare(job: str, peer: str, ours: Job, theirs: Job, goal: float) -> Ratio:
        sides = {
            "ours": lambda: list(map(ours, batches)),
            "theirs": lambda: list(map(theirs, batches)),
        }
        rates = best_rates(sides, len(batches) * BATCH, rounds=5)
        return Ratio(job, peer, rates["ours"], rates["theirs"], goal)

    gru, peer = (_classifier(each) for each in (h.simple_gru, h.simple_gru2))
    yield compare("train a GRU as a group", "the fused layer", gru, peer, 0.8)
    translator = _Translator()
    yield compare("train an attention model", "eager PyTorch", _our_training(), translator.learn, 2)
    yield compare("beam search, 3 wide", "eager PyTorch", _our_search(), translator.search, 2)
