from django import forms
from django.utils.translation import gettext_lazy as _

from labeling.projects.models import COLOURS, Role
from weaksup.spans import MAX_LABEL_LENGTH

MAX_GUIDELINES_LENGTH = 20_000


class ProjectForm(forms.Form):
    name = forms.CharField(max_length=100)


class TypeForm(forms.Form):
    name = forms.CharField(max_length=MAX_LABEL_LENGTH)
    colour = forms.ChoiceField(choices=COLOURS, required=False)


class RoleForm(forms.Form):
    role = forms.TypedChoiceField(choices=Role.choices, coerce=lambda value: Role(int(value)))


class SettingsForm(forms.Form):
    guidelines = forms.CharField(label=_("Guidelines"), max_length=MAX_GUIDELINES_LENGTH, required=False)
    needs_second_approval = forms.BooleanField(required=False)
    double_annotation_percent = forms.IntegerField(label=_("Blind double annotation"), min_value=0, max_value=100)
