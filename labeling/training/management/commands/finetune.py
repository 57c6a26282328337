from labeling.jobs.command import JobCommand
from labeling.training.tasks.train import FINETUNE


class Command(JobCommand):
    kind = FINETUNE
