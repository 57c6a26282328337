from labeling.jobs.command import JobCommand
from labeling.training.tasks.train import TRAIN


class Command(JobCommand):
    kind = TRAIN
