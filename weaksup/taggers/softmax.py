"""This transformer tagger scores each token's tag alone."""

from weaksup.taggers.crf import Softmax
from weaksup.taggers.transformer import TransformerTagger


class SoftmaxTagger(TransformerTagger):
    name = "transformer-softmax"
    crf_class = Softmax
