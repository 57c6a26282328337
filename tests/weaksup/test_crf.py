from itertools import combinations, pairwise, product

import pytest
import torch
import torchcrf

from weaksup.crf import FORBIDDEN, Crf
from weaksup.tags import OUTSIDE, TagSet

TAGSET = TagSet(("dish", "place"))
LENGTHS = [4, 1, 3, 2]


@pytest.fixture(params=range(3))
def case(request):
    torch.manual_seed(request.param)
    crf = Crf(TAGSET)
    for parameter in crf.parameters():
        torch.nn.init.normal_(parameter)
    emissions = 2 * torch.randn(len(LENGTHS), max(LENGTHS), len(TAGSET))
    return crf, emissions, torch.arange(max(LENGTHS)) < torch.tensor(LENGTHS).unsqueeze(1)


def enumerate_paths(crf, emissions, length):
    """Every possible path with its score, added up one term at a time."""
    weights = crf.weights
    return {
        path: weights.start_transitions[path[0]]
        + sum(emissions[position, tag] for position, tag in enumerate(path))
        + sum(weights.transitions[pair] for pair in pairwise(path))
        + weights.end_transitions[path[-1]]
        for path in product(range(len(TAGSET)), repeat=length)
        if all(TAGSET.may_follow(*pair) for pair in pairwise((OUTSIDE, *path)))
    }


def test_a_span_can_only_be_continued_after_it_began():
    possible = {(previous, tag) for previous in range(5) for tag in (2, 4) if TAGSET.may_follow(previous, tag)}
    assert possible == {(1, 2), (2, 2), (3, 4), (4, 4)}


def test_partition_best_path_and_its_score_match_enumeration(case):
    crf, emissions, mask = case
    paths = crf.best_paths(emissions, mask)
    for row, length in enumerate(LENGTHS):
        scores = enumerate_paths(crf, emissions[row], length)
        best = max(scores, key=scores.get)
        assert tuple(paths[row, :length].tolist()) == best
        torch.testing.assert_close(crf.path_scores(emissions, paths, mask)[row], scores[best])
        torch.testing.assert_close(
            crf.log_partition(emissions, mask)[row], torch.stack([*scores.values()]).logsumexp(0)
        )


def test_loss_and_decoding_match_pytorch_crf(case):
    crf, emissions, mask = case
    oracle = torchcrf.CRF(len(TAGSET), batch_first=True)
    oracle.load_state_dict(crf.weights.state_dict())
    oracle.transitions.data += crf.transition_penalty
    oracle.start_transitions.data += crf.start_penalty
    tags = torch.tensor([[1, 2, 0, 3], [3, 0, 0, 0], [0, 3, 4, 0], [1, 1, 0, 0]])
    torch.testing.assert_close(crf.loss(emissions, tags, mask), -oracle(emissions, tags, mask, reduction="none"))
    ours = [path[:length] for path, length in zip(crf.best_paths(emissions, mask).tolist(), LENGTHS, strict=True)]
    assert ours == oracle.decode(emissions, mask)


def test_an_impossible_sequence_is_not_decoded_however_much_the_emissions_want_it():
    emissions = torch.tensor([[[0.0, 0, 0, 1, 90], [0, 0, 50, 0, 0]]])
    assert Crf(TAGSET).best_paths(emissions, torch.ones(1, 2, dtype=torch.bool)).tolist() == [[1, 2]]


def test_span_probabilities_match_enumeration(case):
    crf, emissions, mask = case
    asked, expected = [], []
    for row, length in enumerate(LENGTHS):
        scores = enumerate_paths(crf, emissions[row], length)
        probabilities = dict(zip(scores, torch.stack([*scores.values()]).softmax(0), strict=True))
        for (first, stop), begin in product(combinations(range(length + 1), 2), (1, 3)):
            tags = (begin, *[begin + 1] * (stop - first - 1))
            asked.append((row, first, stop, begin))
            expected.append(
                sum(
                    p
                    for path, p in probabilities.items()
                    if path[first:stop] == tags and path[stop : stop + 1] != (begin + 1,)
                )
            )
    torch.testing.assert_close(crf.span_probabilities(emissions, mask, torch.tensor(asked)), torch.stack(expected))


def test_the_partial_loss_matches_enumeration(case):
    crf, emissions, mask = case
    log_weights = torch.zeros_like(emissions)
    log_weights[:, 0, :3] = log_weights[:, 0, 4] = FORBIDDEN
    for row, length in enumerate(LENGTHS):
        scores = enumerate_paths(crf, emissions[row], length)
        allowed = torch.stack([score for path, score in scores.items() if path[0] == 3])
        expected = torch.stack([*scores.values()]).logsumexp(0) - allowed.logsumexp(0)
        torch.testing.assert_close(crf.partial_loss(emissions, log_weights, mask)[row], expected)
