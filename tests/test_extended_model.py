import re

import pytest

from examples import extended_model


@pytest.mark.filterwarnings("ignore::ResourceWarning")
def test_unlabelled_rows_narrow_the_cutoff_around_the_truth(tmp_path, capsys):
    extended_model.main(tmp_path)
    found = re.findall(r"interval (\S+) to ([\d.]+)", capsys.readouterr().out)
    (low, high), (lower, upper) = ((float(a), float(b)) for a, b in found)
    assert lower < 13 < upper
    assert upper - lower < (high - low) / 2
