"""A transformer that scores each token's tag alone."""

from weaksup.crf import Softmax
from weaksup.taggers.transformer import TransformerTagger


class SoftmaxTagger(TransformerTagger):
    architecture = "transformer-softmax"
    chain = Softmax
