"""The catalog's table of page keys."""

import random

import pytest

from taxond.directory.slots import Slots


@pytest.mark.parametrize("seed", range(5))
def test_slots_behave_as_a_dictionary_and_are_used_again(seed):
    chance, slots, expected = random.Random(seed), Slots(), {}
    keys = [chance.randbytes(16) for _ in range(400)]
    for _ in range(200):
        some = chance.sample(keys, chance.randrange(60))
        if chance.random() < 0.5:
            for key, slot in zip(some, slots.assign(some).tolist(), strict=True):
                assert expected.setdefault(key, slot) == slot
        else:
            assert slots.release(some).tolist() == [expected.pop(key) for key in some if key in expected]
        assert slots.find(keys).tolist() == [expected.get(key, -1) for key in keys]
        assert slots.keys_at(slots.used) == sorted(expected, key=expected.get)
        assert len(slots) == len(expected)
    assert slots.capacity <= len(keys)
