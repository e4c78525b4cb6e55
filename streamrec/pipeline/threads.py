"""Limits the libraries' thread pools, which would otherwise compete for the cores."""

import os

import cv2
from threadpoolctl import threadpool_limits


def limit_library_threads() -> None:
    """Use one thread in this process. Work is spread over the cores by processes."""
    cv2.setNumThreads(1)
    threadpool_limits(1)
    os.environ.update(OMP_NUM_THREADS="1", OPENBLAS_NUM_THREADS="1")  # for libraries loaded later
