"""The models are compared with these baselines: transformers' pipeline and Trainer, and spaCy's NER."""

import random
import time
from collections.abc import Sequence
from tempfile import TemporaryDirectory
from typing import Any

from weaksup.metrics import score
from weaksup.spans import Record, Span
from weaksup.tags import TagSet
from weaksup.tokens import script_of, tokenize


def _classifier(encoder: str, labels: Sequence[str]) -> tuple[Any, Any]:
    import transformers

    transformers.logging.set_verbosity_error()
    names = dict(enumerate(["O", *(f"{prefix}-{label}" for label in labels for prefix in "BI")]))
    model = transformers.AutoModelForTokenClassification.from_pretrained(encoder, id2label=names)
    return model, transformers.AutoTokenizer.from_pretrained(encoder)


def pipeline(encoder: str, labels: Sequence[str]) -> Any:
    import transformers

    model, tokenizer = _classifier(encoder, labels)
    model.classifier.bias.data[0] = 1e3  # it finds nothing, which is its quickest case
    return transformers.pipeline(
        "token-classification", model=model, tokenizer=tokenizer, aggregation_strategy="simple"
    )


def pipeline_rate(encoder: str, labels: Sequence[str], texts: Sequence[str]) -> float:
    """Return the pipeline's texts per second at batch size 64, once it is loaded and warm."""
    tag = pipeline(encoder, labels)
    tag(list(texts[:64]), batch_size=64)
    started = time.perf_counter()
    tag(list(texts), batch_size=64)
    return len(texts) / (time.perf_counter() - started)


def trainer_run(encoder: str, train: Sequence[Record], dev: Sequence[Record], epochs: int) -> tuple[float, float]:
    """Train with Trainer's default arguments, and return the seconds taken and the dev F1."""
    import torch
    import transformers

    tagset = TagSet(tuple(sorted({span.label for record in train for span in record.spans})))
    transformers.set_seed(0)
    model, tokenizer = _classifier(encoder, tagset.labels)

    def encode(record: Record, cuts: Sequence[Span]) -> tuple[Any, dict[int, int]]:
        """Return the encoding, and the position of each token's first subword."""
        pieces = tokenizer([token.text for token in tokenize(record.text, cuts)], is_split_into_words=True)
        return pieces, {token: i for i, token in reversed(list(enumerate(pieces.word_ids()))) if token is not None}

    rows = []
    for record in train:
        pieces, firsts = encode(record, record.spans)
        tags = tagset.encode(tokenize(record.text, record.spans), record.spans)
        targets = {i: tags[token] for token, i in firsts.items()}
        rows.append(dict(pieces) | {"labels": [targets.get(i, -100) for i in range(len(pieces.input_ids))]})
    with TemporaryDirectory() as folder:
        arguments = transformers.TrainingArguments(
            folder, num_train_epochs=epochs, save_strategy="no", disable_tqdm=True
        )
        collator = transformers.DataCollatorForTokenClassification(tokenizer)
        trainer = transformers.Trainer(model, arguments, collator, rows)
        trainer.remove_callback(transformers.PrinterCallback)
        started = time.perf_counter()
        trainer.train()
        seconds = time.perf_counter() - started

    @torch.inference_mode()
    def spans_of(record: Record) -> list[Span]:
        pieces, firsts = encode(record, ())
        best = model.eval()(torch.tensor([pieces.input_ids])).logits[0].argmax(1).tolist()
        spans, previous = list[Span](), 0
        for index, token in enumerate(tokenize(record.text)):
            tag = best[firsts[index]] if index in firsts else 0
            if tag:
                start = spans.pop().start if tag % 2 == 0 and previous in (tag - 1, tag) else token.start
                spans.append(Span(start, token.end, tagset.labels[(tag - 1) // 2]))
            previous = tag
        return spans

    return seconds, score(dev, map(spans_of, dev)).f1


def spacy_blank(texts: Sequence[str]) -> Any:
    import spacy

    return spacy.blank("zh" if script_of(texts) == "chinese" else "en")


def spacy_spans(document: Any) -> list[Span]:
    return [Span(entity.start_char, entity.end_char, entity.label_) for entity in document.ents]


def spacy_f1(nlp: Any, gold: Sequence[Record]) -> float:
    return score(gold, map(spacy_spans, nlp.pipe(record.text for record in gold))).f1


def train_spacy(train: Sequence[Record], dev: Sequence[Record], seed: int) -> Any:
    """Train spaCy's default NER from blank for 30 epochs, keeping the epoch that is best on dev."""
    import spacy
    from spacy.training import Example

    spacy.util.fix_random_seed(seed)
    nlp = spacy_blank([record.text for record in train])
    nlp.add_pipe("ner")
    examples = [Example.from_dict(nlp.make_doc(record.text), {"entities": [*record.spans]}) for record in train]
    nlp.initialize(lambda: examples)
    best = (-1.0, b"")
    for _ in range(30):
        for batch in spacy.util.minibatch(random.sample(examples, len(examples)), 16):
            nlp.update(batch, drop=0.1)
        best = max(best, (spacy_f1(nlp, dev), nlp.to_bytes()))
    return nlp.from_bytes(best[1])
