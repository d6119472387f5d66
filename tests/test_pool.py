from contextlib import closing
from dataclasses import dataclass
from itertools import count

import jax.numpy as jnp
import numpy as np
import pytest

from common.errors import InputError, UsageError
from common.synth.assets import Assets
from common.training.config import Options
from common.training.feed import Workers
from common.training.pool import Pool
from dewarp.config import RECIPES
from dewarp.data import Photos
from recognition.compact.config import COMPACT
from recognition.data import Words
from textremoval.data import Scenes


@dataclass(frozen=True)
class Numbered:
    broken: int = -1

    def batch(self, seed, index, size, shard):
        if index == self.broken:
            raise InputError("photo.jpg: damaged")
        return {"index": np.array(index)}


def test_a_pool_moves_on_to_new_batches_and_holds_only_the_newest():
    with closing(Pool(Workers(Numbered(), 0, 1, 1), 3, lambda batch: batch, first=10)) as pool:
        newest = 0
        for step in count():
            index = int(pool[step]["index"])
            assert index >= max(10, newest - 2)
            if (newest := max(newest, index)) > 40:
                break


def test_a_workers_error_stops_a_pooled_run():
    pool = Pool(Workers(Numbered(broken=2), 0, 1, 1), 3, lambda batch: batch, first=0)
    with closing(pool), pytest.raises(InputError, match="damaged"):
        list(map(pool.__getitem__, count()))


def test_a_pool_needs_a_worker():
    with pytest.raises(UsageError, match="at least one worker"):
        Options(pool=3, workers=0)


@pytest.mark.parametrize(
    "source",
    [Scenes(Assets(), 32, (8, 20)), Words(COMPACT, Assets()), Photos(RECIPES["smoke"].network, Assets(), 2)],
    ids=type,
)
def test_a_batch_is_augmented_alike_on_the_device_and_stays_there(source):
    batch = source.batch(0, 0, 8)
    kept = {name: jnp.asarray(array) for name, array in batch.items()}
    for seed in range(6):
        wanted, found = (source.augment(arrays, np.random.default_rng(seed)) for arrays in (batch, kept))
        for name, array in found.items():
            assert isinstance(array, jnp.ndarray)
            assert np.array_equal(array, wanted[name])
