"""The bookkeeping of beam search, on the host, for all samples of a batch at once."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from paddle_compat.nn.groups.samples import starts_of

# With more proposals a path, it pays to drop the hopeless ones before the rest are sorted.
_FEW_PROPOSALS = 4


class Found(NamedTuple):
    """The results, sample by sample and best first. The last three have an entry for each word."""

    owners: np.ndarray  # the sample of each result
    totals: np.ndarray
    starts: np.ndarray  # where its words start
    words: np.ndarray
    scores: np.ndarray
    origins: np.ndarray  # the path that a word was proposed for, counted through all steps


class _Ended(NamedTuple):
    """Paths that have ended."""

    owners: np.ndarray
    totals: np.ndarray
    nodes: np.ndarray
    lengths: np.ndarray

    def only(self, places: np.ndarray) -> _Ended:
        return _Ended(*(column[places] for column in self))

    def best(self, count: int) -> _Ended:
        return self.only(_best(self.owners, self.totals, count))


def _best(owners: np.ndarray, totals: np.ndarray, count: int) -> np.ndarray:
    """The places of each owner's `count` highest totals: owner by owner, and best first."""
    order = np.lexsort((-totals, owners))
    ordered = owners[order]
    best: np.ndarray = order[np.arange(len(order)) - np.searchsorted(ordered, ordered) < count]
    return best


class Beam:
    """Keeps up to `width` open paths for each sample, and the best of those that have ended.

    A path is a node of a tree, so extending it costs the same however long it is.

    A sample is done once `width` paths have ended, if the worst path that ever counted as ended is
    no worse than the best open one. With `prunes`, an ended path counts only for as long as it is
    no worse than the worst open one. The legacy's `beam_search` did that; its generator did not.
    """

    def __init__(self, samples: int, width: int, prunes: bool) -> None:
        self._samples, self._width, self._prunes = samples, width, prunes
        self.owners = np.arange(samples)  # the sample of each open path
        self._totals = np.zeros(samples, np.float32)
        self._nodes = np.full(samples, -1)
        self._ended = _Ended(self.owners[:0], self._totals[:0], self._nodes[:0], self._nodes[:0])
        self._worst_ended = np.zeros(samples, np.float32)
        # For each step, the parent, word, score and origin of its new nodes.
        self._tree: list[tuple[np.ndarray, ...]] = []
        self._node_count = self._path_count = 0

    def extend(self, words: np.ndarray, scores: np.ndarray, ends: np.ndarray) -> np.ndarray:
        """Each argument has a row of proposals for each open path. A word of -1 is no proposal.

        Returns the proposals that are the new open paths, as places in the flattened rows.
        """
        paths, each = words.shape
        words, ends, owners = words.ravel(), ends.ravel(), np.repeat(self.owners, each)
        totals = (self._totals[:, None] + scores).ravel()
        possible = (totals > -np.inf) & (words >= 0)
        ending, may_go_on = np.flatnonzero(possible & ends), possible & ~ends
        if each > _FEW_PROPOSALS:
            may_go_on &= totals >= self._bars(np.where(may_go_on, totals, -np.inf), each)
        going = np.flatnonzero(may_go_on)
        going = going[_best(owners[going], totals[going], self._width)]
        if len(ending) or len(self._ended.owners):
            ending, is_done = self._end(ending, going, owners, totals)
            going = going[~is_done[owners[going]]]

        kept = np.concatenate([ending, going])
        parents = kept // each
        self._tree.append(
            (self._nodes[parents], words[kept], scores.ravel()[kept], self._path_count + parents)
        )
        self._nodes = self._node_count + np.arange(len(ending), len(kept))
        self._node_count += len(kept)
        self._path_count += paths
        self.owners, self._totals = owners[going], totals[going]
        return going

    def _bars(self, totals: np.ndarray, each: int) -> np.ndarray:
        """For each proposal, the lowest total that its sample keeps. Finding it needs no sort."""
        _, firsts, samples = np.unique(self.owners, return_index=True, return_inverse=True)
        table = np.full((len(firsts), self._width, each), -np.inf, np.float32)
        table[samples, np.arange(len(samples)) - firsts[samples]] = totals.reshape(-1, each)
        rows = table.reshape(len(firsts), self._width * each)
        return np.repeat(np.partition(rows, -self._width)[samples, -self._width], each)

    def _end(
        self, ending: np.ndarray, going: np.ndarray, owners: np.ndarray, totals: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        """Those of `ending` that are worth keeping, and for each sample whether it is done."""
        best_open = np.full(self._samples, -np.inf, np.float32)
        np.maximum.at(best_open, owners[going], totals[going])
        floor = np.full_like(best_open, -np.inf)
        if self._prunes:
            floor = best_open.copy()
            np.minimum.at(floor, owners[going], totals[going])
        ending = ending[totals[ending] >= floor[owners[ending]]]
        np.minimum.at(self._worst_ended, owners[ending], totals[ending])
        ending = ending[_best(owners[ending], totals[ending], self._width)]

        nodes = self._node_count + np.arange(len(ending))
        new = (owners[ending], totals[ending], nodes, np.full(len(ending), len(self._tree) + 1))
        old = self._ended.only(self._ended.totals >= floor[self._ended.owners])
        self._ended = _Ended(*map(np.concatenate, zip(old, new, strict=True))).best(self._width)
        has_enough = np.bincount(self._ended.owners, minlength=self._samples) >= self._width
        return ending, has_enough & (self._worst_ended >= best_open)

    def results(self, count: int) -> Found:
        """The best `count` ended paths of each sample."""
        owners, totals, nodes, lengths = self._ended.best(count)
        parents, *columns = (np.concatenate(each) for each in zip(*self._tree, strict=True))
        starts = starts_of(lengths)
        path, places = np.empty(starts[-1], np.int64), starts[1:] - 1
        while len(nodes):
            path[places] = nodes
            nodes = parents[nodes]
            nodes, places = nodes[nodes >= 0], places[nodes >= 0] - 1
        return Found(owners, totals, starts, *(column[path] for column in columns))
