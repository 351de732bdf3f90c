from subprocess import list2cmdline

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from shiftfit.algorithms.framework.command import join_for_cmd


@settings(derandomize=True)
@given(st.text("ab \\\"'", max_size=8))
def test_a_word_with_a_space_is_quoted_as_windows_programs_read_it(text):
    assert join_for_cmd([f"A= {text}"]) == list2cmdline([f"A= {text}"])


@pytest.mark.parametrize("word", ["INPUT=C:\\job.gpkg|layername=a", "PROJECT=R&D", "OFF_IDS=1,2"])
def test_what_cmd_would_act_on_is_quoted(word):
    assert join_for_cmd(["run", "MODEL=C:\\a\\m.json", word]) == f'run MODEL=C:\\a\\m.json "{word}"'
