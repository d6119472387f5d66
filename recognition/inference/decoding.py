"""From probabilities to text. It is part of the graph, so the predictor and the SavedModel share it."""

from itertools import combinations

import numpy as np
from keras import ops

from common.layers import Tensor, argmax, f32
from recognition.inference.spelling import BASE, DIGIT, EDGE, ORDER, STEP, symbol

_CHANGES = 10  # the likeliest changes to the best path, which are tried alone and together
_SETS = [(), *combinations(range(_CHANGES), 1), *combinations(range(_CHANGES), 2), *combinations(range(6), 3)]
_TRIALS = np.array([[change in chosen for change in range(_CHANGES)] for chosen in _SETS], np.float32)
_CODE = -7.0  # nats; whatever is spelled worse is a code or a foreign word, and the table has no say in it
_CERTAIN = 7.0  # nats; a character with this lead is never changed


def _neighbours(x: Tensor) -> tuple[Tensor, Tensor]:
    """What stands before and after each position, with zeros at the ends."""
    edge = ops.zeros_like(x[:, :1])
    return ops.concatenate([edge, x[:, :-1]], 1), ops.concatenate([x[:, 1:], edge], 1)


def decode_ctc(probabilities: Tensor) -> tuple[Tensor, Tensor, Tensor]:
    """The best path: a class where a character starts, else 0; its probability; and the log probability of the text."""
    best = argmax(probabilities)
    chosen = ops.one_hot(best, probabilities.shape[-1])
    (before, after), top = _neighbours(best), ops.max(probabilities, -1)
    # A column that is blank, or repeats a neighbour, spells the same text if it takes either neighbour's class.
    harmless = ops.sum(probabilities * ops.minimum(chosen + sum(_neighbours(chosen)), 1), -1)
    spare = ops.equal(best, 0) | ops.equal(best, before) | ops.equal(best, after)
    peak = ops.where(ops.equal(best, after), ops.maximum(top, _neighbours(top)[1]), top)
    return ops.where(ops.equal(best, before), 0, best), peak, ops.sum(ops.log(ops.where(spare, harmless, top)), 1)


def decode_slots(probabilities: Tensor) -> tuple[Tensor, Tensor, Tensor]:
    """As `decode_ctc`, for one class a slot. Reading stops at the first [S]."""
    best, top = argmax(probabilities), ops.max(probabilities, -1)
    ended = ops.cumsum(f32(ops.equal(_neighbours(best + 1)[0], 1)), 1) > 0
    return ops.where(ended, 0, best), top, ops.sum(ops.where(ended, 0.0, ops.log(top)), 1)


def _in_codes(kinds: Tensor, first: Tensor) -> Tensor:
    """Whether each column lies in or beside a word of which a quarter or more is digits, such as 38A."""
    spaces = f32(ops.equal(kinds, EDGE))
    counts = ops.expand_dims(f32(first) * (3 * f32(ops.equal(kinds, DIGIT)) - f32((kinds > 0) & (kinds < DIGIT))), -1)
    digits = ops.expand_dims(f32(ops.equal(kinds, DIGIT)), -1)
    word = ops.cumsum(spaces * f32(first), 1)
    same, earlier = (f32(ops.equal(ops.expand_dims(x, 2), ops.expand_dims(word, 1))) for x in (word, word - spaces))
    is_code = f32((same @ counts >= 0) & (same @ digits > 0))
    return ops.squeeze(is_code + earlier @ is_code, -1) > 0


def _rivals(probabilities: Tensor, kinds: np.ndarray) -> tuple[Tensor, Tensor]:
    """Where a character starts, and at each blank: each class's probability, and its log odds as a change."""
    best = argmax(probabilities)
    chosen, blank = ops.one_hot(best, len(kinds)), np.eye(len(kinds), dtype=np.float32)[0]
    beside = ops.minimum(sum(_neighbours(chosen)) + blank, 1) * (1 - chosen * (1 - blank))  # these write nothing new
    nothing = ops.sum(probabilities * beside, -1, keepdims=True)
    first = ops.equal(best, 0) | ops.not_equal(best, _neighbours(best)[0])
    run = ops.cumsum(f32(first), 1)
    # A character's columns spell a class if each has that class or none, and not all have none.
    either = ops.exp(
        f32(ops.equal(ops.expand_dims(run, 2), ops.expand_dims(run, 1)))
        @ ops.log(probabilities * (1 - beside) + nothing + 1e-20)
    )
    odds = ops.relu(either - either[..., :1] * (1 - blank))
    gain = ops.log(odds + 1e-20) - ops.log(ops.sum(odds * chosen, -1, keepdims=True) + 1e-20)
    differs = (
        ops.not_equal(ops.expand_dims(ops.take(kinds, best), -1), kinds)
        & ops.expand_dims(first & ~_in_codes(ops.take(kinds, best), first), -1)
        & ops.convert_to_tensor(kinds != DIGIT)
        & (gain > -_CERTAIN)
    )
    return odds, ops.where(differs, ops.minimum(gain, -1e-3), -1e3)


def spelling_score(symbols: Tensor, table: Tensor) -> Tensor:
    """The summed weights of the n-grams in each row of (N, columns) symbols, where 0 is no character."""
    edge = ops.full_like(symbols[:, :1], EDGE)
    symbols = ops.concatenate([edge, symbols, edge], 1)
    length, size = ops.shape(symbols)[1], ops.shape(table)[0]
    order = ops.top_k(f32(symbols > 0) * f32(length - ops.arange(length, dtype="int32")), length)[1]
    packed = ops.take_along_axis(symbols, order, 1)
    keys = [packed]
    for _ in range(ORDER - 1):
        before = _neighbours(keys[-1])[0]
        keys.append((before * BASE + packed) * ops.minimum(before, 1))
    keys = ops.concatenate(keys, 1)
    check = keys // size
    entries = ops.take(table, keys - check * size) - 256 * check
    return STEP * ops.sum(ops.where((entries >= 0) & (entries < 256), f32(entries) - 128, 0.0), 1)


def decode_spelled(probabilities: Tensor, alphabet: str, table: Tensor) -> tuple[Tensor, Tensor, Tensor]:
    """As `decode_ctc`, but the likeliest few changes to the best path are weighed with the spelling table."""
    classes, certainty, score = decode_ctc(probabilities)
    kinds = np.array([0, *map(symbol, alphabet)], np.int32)
    odds, gains = _rivals(probabilities, kinds)
    batch, columns = ops.shape(classes)
    gains, places = ops.top_k(ops.reshape(gains, (batch, -1)), _CHANGES)
    where = f32(ops.equal((places // len(kinds))[..., None], ops.arange(columns, dtype="int32")))
    trials = ops.convert_to_tensor(_TRIALS)
    changed, written = (ops.matmul(trials, x) for x in (where, where * f32(places % len(kinds))[..., None]))
    texts = ops.where(changed > 0.5, ops.cast(written / ops.maximum(changed, 1) + 0.5, "int32"), classes[:, None])
    seen = ops.matmul(gains, ops.transpose(trials)) - 1e3 * f32(ops.max(changed, -1) > 1.5)
    spelled = spelling_score(ops.reshape(ops.take(kinds, texts), (-1, columns)), table)
    belief = ops.softmax(seen + ops.reshape(ops.maximum(spelled, _CODE), (batch, -1)))
    text = ops.cast(ops.sum(ops.one_hot(argmax(belief), len(_TRIALS))[..., None] * f32(texts), 1), "int32")
    certainty = ops.where(ops.equal(text, classes), certainty, ops.sum(odds * ops.one_hot(text, len(kinds)), -1))
    return text, certainty, score + ops.log(ops.max(belief, -1) * ops.sum(ops.exp(seen), -1))
