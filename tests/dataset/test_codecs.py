import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from mime_collect.dataset import codecs
from tests.support.takes import picture, psnr

SIDE = st.integers(1, 70)


@given(SIDE, SIDE, st.sampled_from([1, 2, 256, 257, 65536]), st.booleans(), st.integers(0, 99))
def test_depth_comes_back_bit_for_bit(width, height, levels, hurry, seed):
    rng = np.random.default_rng(seed)
    values = np.concatenate([[65535, 0], rng.permutation(65534) + 1])[:levels].astype(np.uint16)
    depth = rng.choice(values, (height, width))
    packet = codecs.encode_depth(depth, hurry)
    assert np.array_equal(codecs.decode_depth(packet.codec, packet.data, width, height), depth)


@pytest.mark.parametrize("size", [(1, 1), (161, 121), (64, 48)])
@pytest.mark.parametrize("lossless", [False, True])
def test_each_colour_frame_gives_its_own_packet(size, lossless):
    encoder, decoder = codecs.ColorEncoder(*size, lossless), codecs.ColorDecoder(*size)
    for index in range(12):
        decoder.feed(encoder.encode(picture(index, *size)).data)
        assert psnr(decoder.image(), picture(index, *size)) > (300 if lossless else 30)
