from itertools import combinations, pairwise, product

import numpy as np
import pytest
import torch
import torchcrf

from weaksup.inference import decoding
from weaksup.taggers.crf import Crf, Softmax
from weaksup.tags import FORBIDDEN, OUTSIDE, TagSet
from weaksup.tokenized import split_at, to_offsets

TAGSET = TagSet(("dish", "place"))
LENGTHS = [4, 1, 3, 2]
EDGES = to_offsets(LENGTHS)


@pytest.fixture(params=range(4))
def case(request):
    torch.manual_seed(request.param)
    tagset = TagSet(TAGSET.labels, ("bio", "bioes")[request.param % 2])
    crf = Crf(tagset)
    crf.tagset = tagset
    for parameter in crf.parameters():
        torch.nn.init.normal_(parameter)
    emissions = 2 * torch.randn(len(LENGTHS), max(LENGTHS), len(tagset))
    return crf, emissions, torch.arange(max(LENGTHS)) < torch.tensor(LENGTHS).unsqueeze(1)


def lattice(crf, emissions, mask):
    return emissions[mask].numpy(), EDGES, crf.transitions


def best_paths(*case):
    return split_at(decoding.best_paths(*lattice(*case)).tolist(), EDGES)


def enumerate_paths(crf, emissions, length):
    """Every possible path with its score, added up one term at a time."""
    weights = crf.weights
    return {
        path: weights.start_transitions[path[0]]
        + sum(emissions[position, tag] for position, tag in enumerate(path))
        + sum(weights.transitions[pair] for pair in pairwise(path))
        + weights.end_transitions[path[-1]]
        for path in product(range(len(crf.tagset)), repeat=length)
        if all(crf.tagset.may_follow(*pair) for pair in pairwise((OUTSIDE, *path, OUTSIDE)))
    }


def span_tags(tagset, begin, length):
    letters = (
        "B" + "I" * (length - 1) if tagset.scheme == "bio" else "S" if length == 1 else "B" + "I" * (length - 2) + "E"
    )
    return tuple(begin + "BISE".index(letter) for letter in letters)


def test_in_bioes_a_span_must_be_closed():
    tagset = TagSet(("dish",), "bioes")
    possible = {
        "OBISE"[one] + "OBISE"[other] for one, other in product(range(5), repeat=2) if tagset.may_follow(one, other)
    }
    assert possible == {
        one + other for ones, others in (("OSE", "OBS"), ("BI", "IE")) for one in ones for other in others
    }


def test_with_no_crf_the_loss_is_each_tokens_cross_entropy(case):
    crf, emissions, mask = case
    tags = torch.nn.utils.rnn.pad_sequence(list(map(torch.tensor, best_paths(*case))), batch_first=True)
    expected = torch.nn.functional.cross_entropy(emissions[mask], tags[mask], reduction="sum")
    torch.testing.assert_close(Softmax(crf.tagset).loss(emissions, tags, mask).sum(), expected)


def test_a_span_can_only_be_continued_after_it_began():
    possible = {(previous, tag) for previous in range(5) for tag in (2, 4) if TAGSET.may_follow(previous, tag)}
    assert possible == {(1, 2), (2, 2), (3, 4), (4, 4)}


def test_partition_best_path_and_its_score_match_enumeration(case):
    crf, emissions, mask = case
    paths = torch.nn.utils.rnn.pad_sequence(list(map(torch.tensor, best_paths(*case))), batch_first=True)
    for row, length in enumerate(LENGTHS):
        scores = enumerate_paths(crf, emissions[row], length)
        best = max(scores, key=scores.get)
        assert tuple(paths[row, :length].tolist()) == best
        torch.testing.assert_close(
            (crf.log_partition(emissions, mask) - crf.loss(emissions, paths, mask))[row], scores[best]
        )
        torch.testing.assert_close(
            crf.log_partition(emissions, mask)[row], torch.stack([*scores.values()]).logsumexp(0)
        )


def test_loss_and_decoding_match_pytorch_crf(case):
    crf, emissions, mask = case
    oracle = torchcrf.CRF(len(crf.tagset), batch_first=True)
    oracle.load_state_dict(crf.weights.state_dict())
    oracle.transitions.data += crf.penalties[:-1, :-1]
    oracle.start_transitions.data += crf.penalties[-1, :-1]
    oracle.end_transitions.data += crf.penalties[:-1, -1]
    tags = torch.tensor([[1, 2, 0, 3], [3, 0, 0, 0], [0, 3, 4, 0], [1, 1, 0, 0]])
    torch.testing.assert_close(crf.loss(emissions, tags, mask), -oracle(emissions, tags, mask, reduction="none"))
    assert best_paths(*case) == oracle.decode(emissions, mask)


def test_an_impossible_sequence_is_not_decoded_however_much_the_emissions_want_it():
    given = np.array([[0, 0, 0, 1, 900], [0, 0, 50, 0, 0]], np.float32), to_offsets([0, 2, 0]), Crf(TAGSET).transitions
    path = decoding.best_paths(*given)
    assert path.tolist() == [1, 2]
    whole, [span] = decoding.probabilities(*given, path, np.array([[1, 0, 2, 1]]), 0)
    assert [*whole, span] == pytest.approx([1, 1, 1, 1])


def test_a_crf_can_take_over_anothers_weights(case):
    other = Crf(case[0].tagset)
    other.set_transitions(case[0].transitions)
    assert other.transitions == pytest.approx(case[0].transitions, abs=1e-3)


def test_the_ratio_of_a_span_laid_over_the_best_path_matches_enumeration(case):
    asked, expected = [], []
    for row, (length, best) in enumerate(zip(LENGTHS, best_paths(*case), strict=True)):
        scores = enumerate_paths(case[0], case[1][row], length)
        for (first, stop), begin in product(combinations(range(length + 1), 2), case[0].tagset.begin_tags.values()):
            span_of = [tag and max(at for at in range(here + 1) if best[at] % 2) + 1 for here, tag in enumerate(best)]
            path = [OUTSIDE if span in span_of[first:stop] else tag for tag, span in zip(best, span_of, strict=True)]
            path[first:stop] = span_tags(case[0].tagset, begin, stop - first)
            asked.append((row, EDGES[row] + first, EDGES[row] + stop, begin))
            expected.append((scores[tuple(path)] - scores[tuple(best)]).item())
    given = lattice(*case)
    assert decoding.log_ratios(
        *given, decoding.best_paths(*given), np.array(asked), case[0].tagset.end_shift
    ) == pytest.approx(expected, abs=1e-4)


def test_span_probabilities_match_enumeration(case):
    crf, emissions, mask = case
    asked, expected, highest = [], [], []
    for row, length in enumerate(LENGTHS):
        scores = enumerate_paths(crf, emissions[row], length)
        probabilities = dict(zip(scores, torch.stack([*scores.values()]).softmax(0), strict=True))
        highest.append(max(probabilities.values()).item())
        for (first, stop), begin in product(combinations(range(length + 1), 2), case[0].tagset.begin_tags.values()):
            tags = span_tags(crf.tagset, begin, stop - first)
            asked.append((row, EDGES[row] + first, EDGES[row] + stop, begin))
            expected.append(
                sum(
                    p
                    for path, p in probabilities.items()
                    if path[first:stop] == tags and path[stop : stop + 1] != (begin + 1,)
                )
            )
    given = lattice(crf, emissions, mask)
    whole, marginals = decoding.probabilities(
        *given, decoding.best_paths(*given), np.array(asked), case[0].tagset.end_shift
    )
    assert [*whole, *marginals] == pytest.approx([*highest, *torch.stack(expected).tolist()], abs=1e-5)


def test_the_partial_loss_matches_enumeration(case):
    crf, emissions, mask = case
    log_weights = torch.zeros_like(emissions)
    log_weights[:, 0, :3] = log_weights[:, 0, 4:] = FORBIDDEN
    for row, length in enumerate(LENGTHS):
        scores = enumerate_paths(crf, emissions[row], length)
        allowed = torch.stack([score for path, score in scores.items() if path[0] == 3])
        expected = torch.stack([*scores.values()]).logsumexp(0) - allowed.logsumexp(0)
        torch.testing.assert_close(crf.partial_loss(emissions, log_weights, mask)[row], expected)
