from django import forms

from kindgi_console.core.forms import ConsoleForm, TextField


class RulingForm(ConsoleForm):
    verdict = forms.CharField(required=False)
    reason = TextField("Why (optional)", rows=2)
    # The revisions of the ruling that the page showed, and of the one to replace after a conflict.
    revision = forms.CharField(required=False)
    overwrite = forms.CharField(required=False)
