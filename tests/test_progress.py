from bayes_lda.support import progress


def test_a_script_is_told_once_how_long_slow_work_will_take(monkeypatch, caplog):
    clock = iter([0, 1, 3, 6, 9, 0, 3, 6])
    monkeypatch.setattr(progress, "monotonic", lambda: next(clock))
    for total, steps in [(402, 4), (5, 2)]:
        with progress.progress_bar("Refitting", total) as bar:
            for _ in range(steps):
                bar.update()
    assert caplog.messages == ["Refitting will take about 10 minutes more."]
