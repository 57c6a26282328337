"""This module decides whether a new version replaces the active one. It uses dev and never test."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from weaksup.messages import Message

ScoresBySubject = Mapping[str, Mapping[str, Any]]

F1_TOLERANCE = 0.01


@dataclass(frozen=True)
class Outcome:
    promoted: bool
    evaluated: bool
    verdict: str


def judge(new: ScoresBySubject, active: ScoresBySubject | None, *, active_name: str = "") -> Outcome:
    if "dev" not in new:
        return Outcome(True, False, Message("Took over unevaluated, as there are no dev queries to judge it on."))
    f1 = new["dev"]["f1"]
    if active is None:
        return Outcome(True, True, Message("The first model, with dev F1 {f1:.1f}.", f1=100 * f1))
    gain = f1 - active["dev"]["f1"]
    on_dev = Message(
        "dev F1 {f1:.1f} against {before:.1f} for {active}",
        f1=100 * f1,
        before=100 * active["dev"]["f1"],
        active=active_name,
    )
    if gain > 0:
        return Outcome(True, True, Message("Took over: {on_dev}.", on_dev=on_dev))
    if round(-gain, 9) > F1_TOLERANCE:
        return Outcome(False, True, Message("Held back: {on_dev}, more than a point lower.", on_dev=on_dev))
    if "unseen" not in new:
        return Outcome(False, True, Message("Held back: {on_dev}, which is no better.", on_dev=on_dev))
    accuracy, active_accuracy = new["unseen"]["accuracy"], active["unseen"]["accuracy"]
    on_unseen = Message("on unseen entries, {right:.1%} against {before:.1%}", right=accuracy, before=active_accuracy)
    if accuracy > active_accuracy:
        verdict = Message(
            "Took over: {on_dev}, within a point, and better {on_unseen}.", on_dev=on_dev, on_unseen=on_unseen
        )
        return Outcome(True, True, verdict)
    verdict = Message("Held back: {on_dev}, and no better {on_unseen}.", on_dev=on_dev, on_unseen=on_unseen)
    return Outcome(False, True, verdict)


def describe_student(new: ScoresBySubject, teacher: ScoresBySubject, *, teacher_name: str, speed: float) -> Outcome:
    """Describe a student without promoting it, because its teacher corrects and teaches better."""
    description = Message("A student of {teacher}, {speed:,.1f} times as fast", teacher=teacher_name, speed=speed)
    return _describe(description, new, teacher)


def describe_comparison(new: ScoresBySubject, active: ScoresBySubject, *, active_name: str) -> Outcome:
    """Describe a compared tagger without promoting it. Speed and size count too, so a person chooses."""
    return _describe(Message("For comparison with {active}", active=active_name), new, active)


def _describe(description: str, new: ScoresBySubject, baseline: ScoresBySubject) -> Outcome:
    if "dev" not in new:
        return Outcome(False, False, Message("{what}. There are no dev queries to judge it on.", what=description))
    f1, before = 100 * new["dev"]["f1"], 100 * baseline["dev"]["f1"]
    return Outcome(
        False, True, Message("{what}: dev F1 {f1:.1f} against {before:.1f}.", what=description, f1=f1, before=before)
    )
