"""Work in a forked child."""

import multiprocessing
import os

import pytest


def in_a_fork(work):
    if not hasattr(os, "fork"):
        pytest.skip("needs fork")
    context = multiprocessing.get_context("fork")
    ours, theirs = context.Pipe()
    child = context.Process(target=lambda: theirs.send(work()))
    child.start()
    try:
        assert ours.poll(60), "The child hangs."
        return ours.recv()
    finally:
        child.kill()
        child.join()
