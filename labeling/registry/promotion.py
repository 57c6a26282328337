"""Whether a new version takes over from the active one. Dev decides; test is never consulted."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from weaksup.messages import Message

ScoresBySubject = Mapping[str, Mapping[str, Any]]

F1_TOLERANCE = 0.01


@dataclass(frozen=True)
class Verdict:
    promoted: bool
    evaluated: bool
    verdict: str


def judge(new: ScoresBySubject, active: ScoresBySubject | None, *, active_name: str = "") -> Verdict:
    if "dev" not in new:
        return Verdict(True, False, Message("Took over unevaluated, as there are no dev queries to judge it on."))
    f1 = new["dev"]["f1"]
    if active is None:
        return Verdict(True, True, Message("The first model, with dev F1 {f1:.1f}.", f1=100 * f1))
    gain = f1 - active["dev"]["f1"]
    on_dev = Message(
        "dev F1 {f1:.1f} against {before:.1f} for {active}",
        f1=100 * f1,
        before=100 * active["dev"]["f1"],
        active=active_name,
    )
    if gain > 0:
        return Verdict(True, True, Message("Took over: {on_dev}.", on_dev=on_dev))
    if round(-gain, 9) > F1_TOLERANCE:
        return Verdict(False, True, Message("Held back: {on_dev}, more than a point lower.", on_dev=on_dev))
    if "unseen" not in new:
        return Verdict(False, True, Message("Held back: {on_dev}, which is no better.", on_dev=on_dev))
    right, right_before = new["unseen"]["accuracy"], active["unseen"]["accuracy"]
    on_unseen = Message("on unseen entries, {right:.1%} against {before:.1%}", right=right, before=right_before)
    if right > right_before:
        return Verdict(
            True,
            True,
            Message("Took over: {on_dev}, within a point, and better {on_unseen}.", on_dev=on_dev, on_unseen=on_unseen),
        )
    return Verdict(
        False, True, Message("Held back: {on_dev}, and no better {on_unseen}.", on_dev=on_dev, on_unseen=on_unseen)
    )


def describe_student(new: ScoresBySubject, teacher: ScoresBySubject, *, teacher_name: str, speed: float) -> Verdict:
    """A student never takes over by itself: its teacher corrects and teaches better."""
    what = Message("A student of {teacher}, {speed:,.1f} times as fast", teacher=teacher_name, speed=speed)
    return _set_beside(what, new, teacher)


def describe_comparison(new: ScoresBySubject, active: ScoresBySubject, *, active_name: str) -> Verdict:
    """Speed and size count too, so a person chooses among the taggers that were compared."""
    return _set_beside(Message("For comparison with {active}", active=active_name), new, active)


def _set_beside(what: str, new: ScoresBySubject, baseline: ScoresBySubject) -> Verdict:
    if "dev" not in new:
        return Verdict(False, False, Message("{what}. There are no dev queries to judge it on.", what=what))
    f1, before = 100 * new["dev"]["f1"], 100 * baseline["dev"]["f1"]
    return Verdict(
        False, True, Message("{what}: dev F1 {f1:.1f} against {before:.1f}.", what=what, f1=f1, before=before)
    )
