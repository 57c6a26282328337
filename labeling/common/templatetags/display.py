"""These tags and filters format messages, numbers and times. They are built in, so templates need no `load`."""

import math
from collections.abc import Iterable
from datetime import datetime, timedelta
from decimal import Decimal
from typing import Any

from django import template
from django.utils import timezone
from django.utils.html import format_html
from django.utils.safestring import SafeString
from django.utils.translation import gettext as _

from labeling.common import translation
from labeling.common.staleness import state_of
from weaksup.formats.writers import Writer, writers_for
from weaksup.messages import message_from_json
from weaksup.sources import DICTIONARY, MODEL, RULES

register = template.Library()

# A smaller ratio is shown as a fraction.
MIN_DECIMAL_RATIO = 0.001
MILLION, BILLION = 10**6, 10**9


@register.simple_tag
def interpolate(template: str, **values: Any) -> SafeString:
    """Fill in the `{name}`s of a translated sentence. The values are escaped; the sentence may hold markup."""
    return format_html(str(template), **values)


@register.simple_tag
def seen(rows: Any) -> SafeString | str:
    """Render the hidden field that names the state in which a form shows a row, or a list of rows."""
    state = state_of(rows if isinstance(rows, list) else [rows]) if rows else ""
    return format_html('<input type="hidden" name="seen" value="{}">', state) if state else ""


@register.filter
def translated(text: Any) -> str:
    """Translate a `Message`, or one that was stored as JSON, into the user's language."""
    return translation.translate(message_from_json(text))


@register.filter
def source_name(name: str) -> str:
    """Translate the name of a built-in label source. Any other is the user's own."""
    return {MODEL: _("model"), DICTIONARY: _("dictionary"), RULES: _("rules")}.get(name, name)


@register.filter
def number(value: int, suffix: str = "") -> str:
    return f"{value:,}{suffix}"


@register.filter
def points(share: Any) -> str:
    return f"{100 * share:z.1f}" if isinstance(share, int | float) else "–"


@register.filter
def percent(share: Any) -> str:
    return f"{share:.0%}" if isinstance(share, int | float) else "–"


@register.simple_tag
def score_change(share: Any, earlier: Any) -> SafeString | str:
    """Render the difference between two scores in percentage points, signed and coloured."""
    if not isinstance(share, int | float) or not isinstance(earlier, int | float):
        return ""
    difference = round(100 * (share - earlier), 1)
    direction, sign = ("up", "+") if difference > 0 else ("down", "−") if difference < 0 else ("level", "±")
    return format_html('<span class="change {}">{}{}</span>', direction, sign, f"{abs(difference):.1f}")


@register.filter
def ratio(log_ratio: float | None) -> str:
    """Format a ratio as "0.25" or, if it is tiny, as "1 in 3 million"."""
    if log_ratio is None:
        return _("no ratio")
    value = math.exp(log_ratio)
    if value >= MIN_DECIMAL_RATIO:
        return f"{value:.2f}" if value >= 0.1 else f"{value:.2g}"
    if value < 1 / BILLION:
        return _("under 1 in a billion")
    denominator = _denominator(value)
    if denominator < MILLION:
        return _("1 in {count:,}").format(count=denominator)
    return _("1 in {count} million").format(count=denominator // MILLION)


@register.filter
def short_ratio(log_ratio: float) -> str:
    """Format a ratio for a narrow place, as "0.25" or "1/3M"."""
    value = math.exp(log_ratio)
    return ratio(log_ratio) if value >= MIN_DECIMAL_RATIO else _short_fraction(value)


@register.filter
def axis_label(value: float) -> str:
    return _short_fraction(value) if 0 < value < MIN_DECIMAL_RATIO else f"{value:g}"


def _short_fraction(value: float) -> str:
    if value < 1 / BILLION:
        return _("<1/1B")
    denominator = _denominator(value)
    if denominator < MILLION:
        return _("1/{count}k").format(count=denominator // 1000)
    return _("1/{count}M").format(count=denominator // MILLION)


def _denominator(value: float) -> int:
    """Return the N of "1 in N", to one significant digit."""
    return round(float(f"{1 / value:.1g}"))


@register.filter
def decimal(value: float) -> str:
    """Format a number in full, without an exponent."""
    return f"{Decimal(str(value)):f}"


@register.filter
def duration(length: timedelta | float) -> str:
    seconds = round(length.total_seconds() if isinstance(length, timedelta) else length)
    if seconds < 90:
        return _("{count} s").format(count=max(seconds, 1))
    if seconds < 5400:
        return _("{count} min").format(count=round(seconds / 60))
    return _("{count:,.1f} h").format(count=seconds / 3600)


@register.filter
def ago(moment: datetime) -> SafeString:
    age = timezone.now() - moment
    relative = _("just now") if age.seconds < 10 else _("{duration} ago").format(duration=duration(age))
    label = f"{moment:%Y-%m-%d}" if age.days else relative
    title = f"{moment:%Y-%m-%d %H:%M} UTC"
    return format_html('<time datetime="{}" title="{}">{}</time>', moment.isoformat(), title, label)


@register.filter
def writers(kind: str) -> Iterable[tuple[str, Writer]]:
    return writers_for(kind).items()
