from dataclasses import replace

import numpy as np
import pytest

import webcore as wc
from tests.mechanics.form_webs import build_hypar, build_mast
from webcore.io.ropes import find_ropes, join_lines


@pytest.mark.parametrize(
    ("name", "file_format"),
    [("a.3dm", None), ("a", None), ("a.json", "compas"), ("a.json", "web"), ("a.obj", None), ("a.dxf", None)],
)
def test_rope_stays_one_rope_in_every_format(tmp_path, name, file_format):
    web = build_mast().with_struts([])
    wc.save_web(web, tmp_path / name, wc.Export(format=file_format))
    ropes = find_ropes(wc.read_web(tmp_path / name).web)
    assert sorted(len(rope.threads) for rope in ropes) == [1] + [5] * 12 + [12] * 4


def test_join_lines_restores_ropes_from_shuffled_lines():
    web = build_hypar(6)
    order = np.random.default_rng(0).permutation(len(web.threads))
    joined = join_lines(replace(web.with_only_threads(order), curve=np.arange(len(order))))
    assert len(np.unique(joined.curve)) == len(set(zip(joined.curve, web.curve[order], strict=True))) == 14
