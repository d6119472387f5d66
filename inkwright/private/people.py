"""Names in running text, by a BERT model for named entities that the user chooses. It runs in NumPy."""

import json
import re
from collections.abc import Iterator

import numpy as np
from scipy.special import erf, softmax

from common.errors import InputError
from common.models import hub
from common.ocr.matching import Match

_WINDOW, _OVERLAP = 200, 24  # tokens


class People:
    """`model` is a name on huggingface.co, such as dslim/bert-base-NER, or a folder with that model's files."""

    def __init__(self, model: str) -> None:
        self._weights = {name.removeprefix("bert."): x for name, x in hub.weights(model, "names").items()}
        from tokenizers import Tokenizer, models, normalizers

        self._config = json.loads(hub.file(model, "config.json", "names").read_bytes())
        self._person = [int(i) for i, label in self._config.get("id2label", {}).items() if "PER" in label.upper()]
        if self._config.get("model_type") != "bert" or not self._person:
            raise InputError(f"{model}: not a BERT model that labels persons, as dslim/bert-base-NER is")
        tokenizer = Tokenizer(models.WordPiece(hub.file(model, "vocab.txt", "names")))
        tokenizer.normalizer = normalizers.BertNormalizer(lowercase=tokenizer.compile().token_to_id("The") is None)
        self._tokenizer = tokenizer.compile()

    def _dense(self, x: np.ndarray, name: str) -> np.ndarray:
        return np.asarray(x @ self._weights[f"{name}.weight"].T + self._weights[f"{name}.bias"])

    def _norm(self, x: np.ndarray, name: str) -> np.ndarray:
        x = (x - x.mean(-1, keepdims=True)) / np.sqrt(x.var(-1, keepdims=True) + 1e-12)
        return np.asarray(x * self._weights[f"{name}.LayerNorm.weight"] + self._weights[f"{name}.LayerNorm.bias"])

    def _chances(self, ids: list[int]) -> np.ndarray:
        """For each token, that it is part of a person's name."""
        ids = [self._tokenizer.token_to_id("[CLS]"), *ids, self._tokenizer.token_to_id("[SEP]")]
        word, position, kind = (
            self._weights[f"embeddings.{x}_embeddings.weight"] for x in ("word", "position", "token_type")
        )
        x, heads = (
            self._norm(word[ids] + position[: len(ids)] + kind[0], "embeddings"),
            self._config["num_attention_heads"],
        )
        for layer in (f"encoder.layer.{i}" for i in range(self._config["num_hidden_layers"])):
            query, key, value = (
                self._dense(x, f"{layer}.attention.self.{part}").reshape(len(x), heads, -1).swapaxes(0, 1)
                for part in ("query", "key", "value")
            )
            attended = (softmax(query @ key.mT / query.shape[-1] ** 0.5, -1) @ value).swapaxes(0, 1).reshape(x.shape)
            x = self._norm(x + self._dense(attended, f"{layer}.attention.output.dense"), f"{layer}.attention.output")
            hidden = self._dense(x, f"{layer}.intermediate.dense")
            x = self._norm(
                x + self._dense(hidden * (1 + erf(hidden / 2**0.5)) / 2, f"{layer}.output.dense"), f"{layer}.output"
            )
        return np.asarray(softmax(self._dense(x, "classifier"), -1)[1:-1, self._person].sum(-1))

    def __call__(self, text: str) -> Iterator[Match]:
        """A whole word goes if any of its pieces is likely part of a name."""
        words = list(re.finditer(r"[^\W_]+|\S", text))
        pieces = [(word, piece) for word in words for piece in self._tokenizer.encode(word[0]).ids]
        chances = np.zeros(len(pieces))
        for start in range(0, max(len(pieces) - _OVERLAP, min(1, len(pieces))), _WINDOW - _OVERLAP):
            window = chances[start : start + _WINDOW]
            np.maximum(window, self._chances([piece for _, piece in pieces[start : start + _WINDOW]]), out=window)
        for span in sorted({pieces[i][0].span() for i in np.flatnonzero(chances > 0.3)}):
            yield Match("name", *span)
