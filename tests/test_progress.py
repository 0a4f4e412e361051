import pytest

from bayes_lda.support import progress


@pytest.mark.parametrize(
    ("total", "seconds", "told"),
    [
        (605, [1, 2, 3, 4, 5, 6], ["Refitting will take about 10 minutes more."]),
        (3, [40, 80], ["Refitting will take about 80 seconds more."]),
        (10, [7, 8, 8, 9, 9], []),
    ],
)
def test_a_script_is_told_once_how_long_slow_work_will_take(
    total, seconds, told, monkeypatch, caplog
):
    clock = iter([0, *seconds])
    monkeypatch.setattr(progress, "monotonic", lambda: next(clock))
    with progress.progress_bar("Refitting", total) as bar:
        for _ in seconds:
            bar.update()
    assert caplog.messages == told
