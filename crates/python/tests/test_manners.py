import os
import threading

import pytest

from boskage import BoskageRegressor

START = """
import os, signal, threading, time
import numpy as np
from boskage import BoskageRegressor
X = np.random.default_rng(0).normal(size=(5000, 8))
y = X.sum(axis=1)
"""

posix = pytest.mark.skipif(os.name != "posix", reason="needs fork and signals")


@posix
@pytest.mark.parametrize(
    "work", ["BoskageRegressor(n_estimators=10**7).fit(X, y)", "model.explain(many)"]
)
def test_ctrl_c_stops_work_within_a_second(python, work):
    # The timer runs only because the GIL is released.
    script = f"""{START}
signal.signal(signal.SIGINT, signal.default_int_handler)
model, many = BoskageRegressor(n_estimators=30).fit(X, y), np.broadcast_to(X[0], (10**7, 8))
def interrupt():
    global sent
    sent = time.monotonic()
    os.kill(os.getpid(), signal.SIGINT)
threading.Timer(0.5, interrupt).start()
try:
    {work}
except KeyboardInterrupt:
    print(time.monotonic() - sent)
"""
    assert float(python("-c", script)) < 1


@posix
def test_a_fit_after_fork_gives_the_same_model(python):
    script = f"""{START}
score = lambda: BoskageRegressor(n_estimators=5).fit(X, y).predict(X).sum()
before = score()
if os.fork() == 0:
    signal.alarm(100)
    os._exit(0 if score() == before else 1)
print(os.wait()[1])
"""
    assert python("-c", script) == "0\n"


def test_a_callbacks_exception_comes_out_as_itself(matrix):
    rounds, raised = [], LookupError("enough")

    def callback(progress):
        rounds.append(progress.round)
        if progress.round == 3:
            raise raised

    with pytest.raises(LookupError) as caught:
        BoskageRegressor(n_estimators=50).fit(*matrix, callback=callback)
    assert caught.value is raised
    assert rounds == [1, 2, 3]


def test_fits_run_inside_callbacks_and_side_by_side(matrix):
    scores = []

    def fit(callback=None):
        model = BoskageRegressor(n_estimators=2, n_jobs=1).fit(*matrix, callback=callback)
        scores.append(model.score(*matrix))

    threads = [threading.Thread(target=fit, args=[lambda _: fit()]) for _ in range(3)]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join(100)
    assert scores == scores[:1] * 9


def test_progress_shows_when_asked_for(matrix, capsys):
    BoskageRegressor(n_estimators=3).fit(*matrix)
    assert capsys.readouterr().err == ""
    BoskageRegressor(n_estimators=3, verbose=True).fit(*matrix)
    assert "training: round 1 of 3" in capsys.readouterr().err
