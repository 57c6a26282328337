"""These tags and filters format messages, numbers and times. They are built in, so templates need no `load`."""

import math
from collections.abc import Iterable
from datetime import datetime, timedelta
from typing import Any

from django import template
from django.utils import timezone
from django.utils.html import format_html
from django.utils.safestring import SafeString
from django.utils.translation import gettext as _

from labeling.common import translation
from weaksup.formats.writers import Writer, writers_for
from weaksup.messages import message_from_json

register = template.Library()


@register.simple_tag
def interpolate(template: str, **values: Any) -> SafeString:
    """Fill in the `{name}`s of a translated sentence. The values are escaped; the sentence may hold markup."""
    return format_html(str(template), **values)


@register.filter
def translated(text: Any) -> str:
    """Translate a `Message`, or one that was stored as JSON, into the user's language."""
    return translation.translate(message_from_json(text))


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
    if log_ratio is None:
        return _("no ratio")
    value = math.exp(log_ratio)
    return f"{value:.2f}" if value >= 0.1 else f"{value:.2g}" if value >= 0.001 else f"{value:.0e}".replace("e-0", "e-")


@register.filter
def axis_label(value: float) -> str:
    """Format a number as briefly as possible, for a chart's axis."""
    return f"{value:.0e}".replace("e-0", "e-") if 0 < value < 0.001 else f"{value:g}".replace("0.", ".")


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
    return format_html(
        '<time datetime="{}" title="{}">{}</time>', moment.isoformat(), f"{moment:%Y-%m-%d %H:%M} UTC", label
    )


@register.filter
def writers(kind: str) -> Iterable[tuple[str, Writer]]:
    return writers_for(kind).items()
