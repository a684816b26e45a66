"""What the tests of sessions and of views share."""

import time

import numpy as np
import pandas as pd

# The dissertation's model, which is quick to compile and has options to change.
PLAIN = {"model": "graph", "data_type": "categorical", "scale": None}


def until(condition):
    deadline = time.monotonic() + 120  # covers a first compilation
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.005)


def chain(names="abcd", rows=200):
    values = np.random.default_rng(1).normal(size=(rows, len(names))).cumsum(axis=1)
    return pd.DataFrame(values, columns=list(names))


def running(store):
    store.start()
    until(lambda: store.result or store.message)
    assert store.message is None
    return store


def paused(store):
    store.pause()
    until(lambda: store.state == "paused")
    store.library.flush()
    return store


def idle(store):
    until(lambda: not store.jobs)
    return store
