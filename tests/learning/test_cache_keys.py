import shutil

import torch

from mime_collect.cloning import encoders, examples
from mime_collect.learning import caches


def test_features_and_scores_do_not_outlive_a_change_of_code_or_precision(tmp_path, monkeypatch):
    def keys():
        caches.code_key.cache_clear()
        return encoders.encoder_key("timm/any"), examples.digest([])

    copy = shutil.copytree(caches._PACKAGE / "cloning", tmp_path / "cloning")
    with monkeypatch.context() as patch:
        patch.setattr(caches, "_PACKAGE", tmp_path)
        first = keys()
        (copy / "training.py").write_text("# other code")
        second = keys()
        (copy / "encoders.py").write_text("# other code")
        third = keys()
        patch.setattr(encoders, "_precision", lambda: torch.float16)
        fourth = keys()
    keys()
    assert (first[0] == second[0], first[1] == second[1]) == (True, False)
    assert len({second[0], third[0], fourth[0]}) == 3
