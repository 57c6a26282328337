from django.core.management.commands import makemessages


class Command(makemessages.Command):
    help = "Collect the interface's texts for translation, the library's messages among them."
    xgettext_options = [
        *makemessages.Command.xgettext_options,
        *("--keyword=Message", "--keyword=WeaksupError", "--keyword=flash:2", "--keyword=note"),
    ]
    msgmerge_options = [*makemessages.Command.msgmerge_options, "--no-fuzzy-matching"]
