from labeling.jobs.command import JobCommand
from labeling.proposals.tasks.label import LABEL


class Command(JobCommand):
    kind = LABEL
