"""This module applies the gate to a new version and words its outcome. It uses dev and never test."""

from collections.abc import Mapping
from dataclasses import dataclass, replace

from labeling.projects.types import ProjectTypes
from labeling.registry.evaluation import EvalSet, shared_predictions
from labeling.registry.models import Evaluation, ModelVersion
from weaksup import gate
from weaksup.messages import Message, join_sentences, join_with_commas

Evaluations = Mapping[str, Evaluation]


@dataclass(frozen=True)
class Outcome:
    promoted: bool
    evaluated: bool
    verdict: Message
    is_next_seed: bool = False


def compare(
    version: ModelVersion, new: Evaluations, baseline: ModelVersion, old: Evaluations, dev: EvalSet | None
) -> gate.Comparison | None:
    """Compare two versions on the dev queries that neither learned. Return None if there are none."""
    if dev is None:
        return None
    gold, (before, after) = shared_predictions(dev, ProjectTypes(version.project), old["dev"], new["dev"])
    if not gold:
        return None
    favourite = gate.favourite_of(active=_training(baseline), new=_training(version))
    return gate.compare(
        gold, before, after, unseen=unseen_change(old.get("unseen"), new.get("unseen")), favourite=favourite
    )


def _training(version: ModelVersion) -> gate.Training:
    weak = sum(version.trained_on.get(name, 0) for name in ("approved", "proposed"))
    return gate.Training(version.recipe == "auto", version.trained_on["gold"], weak)


def unseen_change(old: Evaluation | None, new: Evaluation | None) -> gate.Change | None:
    if old is None or new is None:
        return None
    return gate.accuracy_change(old.scores["accuracy"], new.scores["accuracy"], count=new.scores["entries"])


def describe_first(new: Evaluations) -> Outcome:
    if "dev" not in new or not new["dev"].scores["queries"]:
        return judge(None, active=None)
    return Outcome(True, True, Message("The first model, with dev F1 {f1:.1f}.", f1=100 * new["dev"].scores["f1"]))


def judge(comparison: gate.Comparison | None, *, active: ModelVersion | None, activate: bool = True) -> Outcome:
    """Return whether a version takes over, and why. Without `activate` it never does, but says what it would do."""
    if comparison is None:
        if activate:
            return Outcome(True, False, Message("Took over unevaluated, as there are no dev queries to judge it on."))
        return Outcome(False, False, Message("Not activated, as asked. It would have taken over unevaluated."))
    reason = _reason(comparison, active)
    match activate, comparison.passes:
        case True, True:
            verdict = Message("Took over: {on_dev}.", on_dev=reason)
        case True, False:
            verdict = Message("Held back: {reason}.", reason=reason)
        case False, True:
            verdict = Message("Not activated, as asked. It would have taken over: {reason}.", reason=reason)
        case _:
            verdict = Message("Not activated, as asked. It would have been held back: {reason}.", reason=reason)
    return Outcome(activate and comparison.passes, True, verdict)


def _reason(comparison: gate.Comparison, active: ModelVersion | None) -> Message:
    on_dev, gain = _on_dev(comparison.f1, active), comparison.f1.gain
    if losses := describe_losses(comparison):
        return Message("{on_dev}; it clearly loses {losses}", on_dev=on_dev, losses=losses)
    if comparison.is_better and gain <= 0:
        return Message("{on_dev}, too close for dev to tell, and it had more to learn from", on_dev=on_dev)
    if comparison.is_better:
        return on_dev
    if gain > 0:
        return Message("{on_dev}, too close for dev to tell, and it had less to learn from", on_dev=on_dev)
    if comparison.f1.is_loss():
        return Message("{on_dev}, which is clearly lower", on_dev=on_dev)
    return Message("{on_dev}, which is no better", on_dev=on_dev)


def _on_dev(f1: gate.Change, other: ModelVersion | None) -> Message:
    return Message(
        "dev F1 {f1:.1f} against {before:.1f} for {active}", f1=100 * f1.after, before=100 * f1.before, active=other
    )


def describe_losses(comparison: gate.Comparison) -> Message | None:
    """Return a phrase that lists the clear losses on types and on unseen entries, if there are any."""

    def figures(change: gate.Change) -> dict[str, float]:
        points = {"loss": -change.gain, "before": change.before, "after": change.after}
        return {name: 100 * value for name, value in points.items()} | {"count": change.count}

    losses = [
        Message(
            "{loss:.1f} points on {type} (F1 {before:.1f} to {after:.1f}, {count:,} spans)",
            type=name,
            **figures(change),
        )
        for name, change in comparison.type_losses.items()
    ]
    if change := comparison.unseen_loss:
        losses.append(
            Message(
                "{loss:.1f} points on unseen entries ({before:.1f}% to {after:.1f}% of {count:,})", **figures(change)
            )
        )
    return join_with_commas(losses) if losses else None


def judge_seed(outcome: Outcome, comparison: gate.Comparison | None, *, seed: ModelVersion) -> Outcome:
    """Add to a held-back seed model's outcome whether it replaces `seed` as the start of fine-tunes.

    Only overall F1 counts, since each fine-tune must pass the gate itself.
    """
    if comparison is None:
        return outcome
    on_dev = _on_dev(comparison.f1, seed)
    if comparison.is_better:
        sentence = Message(
            "It is the better seed model, so the next fine-tune starts from it: {on_dev}.", on_dev=on_dev
        )
    else:
        sentence = Message("It is not the better seed model either: {on_dev}.", on_dev=on_dev)
    return replace(outcome, verdict=join_sentences([outcome.verdict, sentence]), is_next_seed=comparison.is_better)


def describe_student(comparison: gate.Comparison | None, *, teacher: ModelVersion, speed: float) -> Outcome:
    """Describe a student without promoting it, because its teacher corrects and teaches better."""
    description = Message("A student of {teacher}, {speed:,.1f} times as fast", teacher=teacher, speed=speed)
    return _describe(description, comparison)


def describe_comparison(comparison: gate.Comparison | None, *, active: ModelVersion) -> Outcome:
    """Describe a compared tagger without promoting it. Speed and size count too, so a person chooses."""
    return _describe(Message("For comparison with {active}", active=active), comparison)


def _describe(description: str, comparison: gate.Comparison | None) -> Outcome:
    if comparison is None:
        return Outcome(False, False, Message("{what}. There are no dev queries to judge it on.", what=description))
    f1, before = 100 * comparison.f1.after, 100 * comparison.f1.before
    return Outcome(
        False, True, Message("{what}: dev F1 {f1:.1f} against {before:.1f}.", what=description, f1=f1, before=before)
    )
