from labeling.jobs.command import JobCommand
from labeling.training.tasks.distill import DISTILL


class Command(JobCommand):
    kind = DISTILL
