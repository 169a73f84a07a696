"""A generating group: it feeds its step the words that the step proposed, in a beam search."""

from __future__ import annotations

from typing import ClassVar

import numpy as np

from paddle_compat import flags
from paddle_compat.constants import PASS_TEST
from paddle_compat.errors import UnsupportError
from paddle_compat.nn.groups import attention
from paddle_compat.nn.groups.beam import Beam, Found
from paddle_compat.nn.groups.nesting import flat_key
from paddle_compat.nn.groups.samples import (
    Tape,
    ids_on_device,
    join,
    pick,
    require_samples,
    starts_of,
)
from paddle_compat.nn.groups.staged import StagedGroup
from paddle_compat.nn.groups.step import Stage
from paddle_compat.nn.groups.timetable import as_sequences
from paddle_compat.nn.layers.arrange import MaxId
from paddle_compat.nn.run import Run
from paddle_compat.nn.signals import Sequences, Signal, owners_of_rows, sample_count


class GeneratingGroup(StagedGroup, types=["beam_search"]):
    """Its first output proposes the words. It has no gradient."""

    prunes: ClassVar[bool] = True  # see `Beam`
    # A greedy search needs no scores, and so its step need not give probabilities.
    scores_a_single_path: ClassVar[bool] = False

    def set_up(self) -> None:
        super().set_up()
        self._rules = rules = self.config.sub_model.generator
        if self.step.stepped or not self.output_names:
            raise ValueError("it needs an output that gives words, and can take only static inputs")
        if not self.input_names:
            raise ValueError("it needs a StaticInput or a boot_layer, to tell how many samples")
        if not 1 <= rules.num_results_per_sample <= rules.beam_size or not rules.max_num_frames:
            raise ValueError(
                f"it cannot find {rules.num_results_per_sample} results of up to "
                f"{rules.max_num_frames} words with a beam of {rules.beam_size}"
            )
        if flags.get("diy_beam_search_prob_so"):
            raise UnsupportError("--diy_beam_search_prob_so is not supported")
        self._words, *others = self.output_names
        self._is_scored: bool = rules.beam_size > 1 or self.scores_a_single_path
        self._kept = list(dict.fromkeys([*others, *self.config.exposed]))
        end, size = self.layers[rules.eos_layer_name].config, self.layers[self._words].size
        if end.eos_id >= size:
            raise ValueError(f"its end id {end.eos_id} is outside its vocabulary of {size} words")
        if isinstance(picker := self.layers[self._words], MaxId):
            picker.count = min(picker.count, size)  # A beam may be wider than the vocabulary.
        wanted = [*self.step.wanted, *(memory.source for memory in self.step.memories.values())]
        self._constants = self.read_by(Stage.LOOP, wanted)
        # Attention can read one copy of a sequence for all the beams of a sample.
        self._copied = set(wanted)
        for layer in self.graphs[Stage.LOOP].layers:
            self._copied.update(layer.input_names[: 1 if layer.type in attention.TYPES else None])

    def forward(self, run: Run, inputs: list[Signal]) -> Signal:
        lasting = run.child(workspace=run.workspace.arena())
        lasting.pass_type, lasting.training = PASS_TEST, False
        found, kept = self.search(lasting, inputs)
        outputs = {self._words: self._words_signal(lasting, found, sample_count(inputs[0]))}
        for name in self._kept:
            flat = pick(lasting, join(lasting, kept[name]), found.origins)
            outputs[flat_key(name)] = flat
            if name in self.output_names[1:] or not self.config.is_outermost:
                outputs.setdefault(name, as_sequences(Tape(lasting), flat, found.starts))
            if not self.config.is_outermost:
                outputs[flat_key(name)] = outputs[name]
        return self.result(run, outputs)

    def backward(self, run: Run, inputs: list[Signal], output: Signal) -> None:
        """Choosing words has no gradient."""

    def search(self, run: Run, inputs: list[Signal]) -> tuple[Found, dict[str, list[Signal]]]:
        """The results, and what each further output gave at each step."""
        samples = sample_count(inputs[0])
        for signal in inputs:
            if sample_count(signal) != samples:
                raise ValueError(
                    f"input {signal.name!r} has {sample_count(signal)} samples, "
                    f"but {inputs[0].name!r} has {samples}"
                )
        outer = dict(zip(self.input_names, inputs, strict=True))
        static = self.run_static(run, outer, samples).signals
        beam = Beam(samples, self._rules.beam_size, self.prunes)
        state = {name: static[memory.boot] for name, memory in self.step.memories.items()}
        kept: dict[str, list[Signal]] = {name: [] for name in self._kept}
        # A step reads the one before it, so two workspaces take turns.
        workspaces = [run.workspace.arena(f"{self.name} {turn}") for turn in ("even", "odd")]
        constants, owners, previous = {}, None, None
        for time in range(self._rules.max_num_frames):
            workspaces[time % 2].rewind()
            step_run = run.child(f"{time}/", workspaces[time % 2])
            if previous is not None:  # First, since a memory may hold one of the constants.
                state = self._next_state(step_run, state, *previous)
            if owners is None or not np.array_equal(owners, beam.owners):
                owners = beam.owners
                constants = self._constants_for(run, static, owners)
            self.graphs[Stage.LOOP].forward(step_run, constants | state)
            for name, steps in kept.items():
                steps.append(join(run, [require_samples(step_run.signals[name], len(owners))]))
            is_last = time + 1 == self._rules.max_num_frames
            previous = (step_run, beam.extend(*self._proposals(step_run, len(owners), is_last)))
            if not len(beam.owners):
                break
        return beam.results(self._rules.num_results_per_sample), kept

    def _constants_for(
        self, run: Run, static: dict[str, Signal], owners: np.ndarray
    ) -> dict[str, Signal]:
        workspace = run.workspace.arena(f"{self.name} constants")
        workspace.rewind()
        run, constants = run.child(workspace=workspace), {}
        for name in self._constants:
            is_shared = name not in self._copied and static[name].value is not None
            constants[name] = (attention.SharedSequences if is_shared else pick)(
                run, static[name], owners
            )
        return constants

    def _next_state(
        self, run: Run, state: dict[str, Signal], previous: Run, chosen: np.ndarray
    ) -> dict[str, Signal]:
        proposed = previous.signals[self._words]
        words = proposed.ids.host if proposed.ids else chosen[:0]
        parents, result = chosen // (len(words) // proposed.rows), {}
        for name, memory in self.step.memories.items():
            if memory.source == self._words:
                each_alone = state[name].sequences and Sequences(starts_of(np.ones_like(chosen)))
                result[name] = Signal(ids_on_device(run, words[chosen]), each_alone)
                result[name].name = name
            else:
                result[name] = pick(
                    run, require_samples(previous.signals[memory.source], proposed.rows), parents
                )
        return result

    def _proposals(self, run: Run, paths: int, is_last: bool) -> tuple[np.ndarray, ...]:
        """The words, their scores, and whether each ends its path: a row for each path."""
        proposed, ends = run.signals[self._words], run.signals[self._rules.eos_layer_name].ids
        if not (proposed.ids and ends) or {proposed.ids.tensor.shape} != {ends.tensor.shape}:
            raise ValueError(f"{self._words!r} must give ids, and an eos_layer must read them")
        proposed.require_rows(paths)
        words = proposed.ids.host.reshape(proposed.ids.tensor.shape)
        scores = np.zeros(words.shape, np.float32)
        if self._is_scored:
            if proposed.probabilities is None:
                raise ValueError(f"a beam needs scores, so {self._words!r} must be a maxid layer")
            scores = proposed.probabilities.read()
            if self._rules.log_prob:
                with np.errstate(divide="ignore", invalid="ignore"):
                    scores = np.log(scores)
            if np.isnan(scores[words >= 0]).any():
                raise ValueError(
                    f"the chances that {self._words!r} picks from are negative or NaN; "
                    "the step must end in a softmax, and the parameters must be finite"
                )
        return words, scores, (ends.host.reshape(words.shape) == 1) | is_last

    def _words_signal(self, run: Run, found: Found, samples: int) -> Signal:
        firsts = np.searchsorted(found.owners, np.arange(samples + 1))
        if (wanted := self._rules.num_results_per_sample) == 1:
            return Signal(ids_on_device(run, found.words), Sequences(found.starts[firsts]))
        # The ids of a result are its length, its words and -1. The values are their scores and -1.
        results, numbers = owners_of_rows(found.starts), np.arange(len(found.starts))
        ids = np.full(len(found.words) + 2 * len(found.owners), -1)
        id_starts = (found.starts + 2 * numbers).astype(np.int32)
        ids[id_starts[:-1]] = np.diff(found.starts)
        ids[np.arange(len(results)) + 2 * results + 1] = found.words
        values = np.full(len(found.words) + len(found.owners), -1, np.float32)
        values[np.arange(len(results)) + results] = found.scores
        totals = np.full((samples, wanted), -np.inf, np.float32)
        totals[found.owners, numbers[:-1] - firsts[found.owners]] = found.totals
        signal = Signal(ids_on_device(run, ids), Sequences(id_starts[firsts]))
        signal.value = run.upload(values)
        signal.probabilities = run.upload(totals).reshape(samples, wanted)
        return signal
