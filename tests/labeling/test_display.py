import math

import pytest
from django.utils import translation

from labeling.common.templatetags.display import decimal, ratio, short_ratio


@pytest.mark.parametrize(
    ("language", "log_ratio", "long", "short"),
    [
        ("en", math.log(0.25), "0.25", "0.25"),
        ("en", math.log(2e-4), "1 in 5,000", "1/5k"),
        ("en", math.log(3e-7), "1 in 3 million", "1/3M"),
        ("en", -1000, "under 1 in a billion", "<1/1B"),
        ("zh-hans", math.log(3e-7), "300 万分之一", "1/300万"),
    ],
)
def test_a_tiny_ratio_is_shown_as_a_fraction(language, log_ratio, long, short):
    with translation.override(language):
        assert (ratio(log_ratio), short_ratio(log_ratio)) == (long, short)


def test_a_threshold_is_shown_without_an_exponent():
    assert decimal(1e-5) == "0.00001"
