import random
from decimal import Decimal

import pytest

from kindgi_console.core import jsonvalue, large_json


def generate_value(generator, depth=0):
    def generate_text():
        return "".join(generator.choices('ab"\\:,\n\x01é😀u', k=generator.randint(0, 20)))

    size = generator.randint(0, 4)
    match generator.randint(0, 3 if depth < 4 else 1):
        case 0:
            return generate_text()
        case 1:
            return generator.choice([0, -1, 10**30, 1.5, Decimal("1e400"), True, None, "NaN"])
        case 2:
            return [generate_value(generator, depth + 1) for _ in range(size)]
    return {generate_text(): generate_value(generator, depth + 1) for _ in range(size)}


@pytest.mark.parametrize("chunk_size", [6, 7, 13, 100])
def test_the_value_is_the_same_wherever_the_chunks_end(monkeypatch, chunk_size):
    monkeypatch.setattr(large_json, "MIN_LENGTH", 0)
    monkeypatch.setattr(large_json, "CHUNK_SIZE", chunk_size)
    generator = random.Random(chunk_size)
    for _ in range(500):
        text = jsonvalue.dumps(generate_value(generator))
        assert repr(large_json.load_json_in_chunks(text)) == repr(jsonvalue.load_stored(text))


def test_a_huge_string_is_decoded_in_chunks(monkeypatch):
    lengths, value = [], {"result": "line\n" * 300_000}
    monkeypatch.setattr(
        large_json,
        "load_stored",
        lambda text: lengths.append(len(text)) or jsonvalue.load_stored(text),
    )
    assert large_json.load_json_in_chunks(jsonvalue.dumps(value)) == value
    assert max(lengths) <= large_json.CHUNK_SIZE + 2
