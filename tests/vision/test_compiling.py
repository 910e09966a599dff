import runpy

from numba.core import config

SOURCE = """
from phantompuck.vision.compiling import INT, compiled

@compiled(INT(INT))
def double(number):
    return 2 * number
"""


def test_an_install_with_nowhere_to_keep_compiled_code_still_works(tmp_path, monkeypatch):
    (module := tmp_path / "doubling.py").write_text(SOURCE)
    # A file in the way stops even root from making a folder.
    (blocker := tmp_path / "__pycache__").touch()
    for name in "HOME", "XDG_CACHE_HOME":
        monkeypatch.setenv(name, str(blocker))
    monkeypatch.setattr(config, "CACHE_DIR", "")
    double = runpy.run_path(str(module))["double"]
    assert (double(21), double.stats.cache_path) == (42, None)
