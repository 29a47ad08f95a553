"""Coverage-guided fuzzing of one parser, with atheris. See docs/design.md."""

import logging
import sys
import tempfile
from contextlib import suppress
from pathlib import Path

import atheris

with atheris.instrument_imports(include=["mime_collect"], enable_loader_override=False):
    from mime_collect import MimeError
    from tests.support.parsers import PARSERS

name, *options = sys.argv[1:]
logging.disable()


def read(content):
    with tempfile.TemporaryDirectory() as folder, suppress(MimeError):
        PARSERS[name].read(Path(folder), content)


with tempfile.TemporaryDirectory() as scratch:
    (corpus := Path(scratch, "corpus")).mkdir()
    (corpus / "sample").write_bytes(PARSERS[name].sample(Path(scratch)))
    atheris.Setup([name, str(corpus), *options], read)
    atheris.Fuzz()
