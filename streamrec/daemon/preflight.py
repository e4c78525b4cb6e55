"""Loads and runs a config's models in a child process, to verify that they work."""

import numpy as np

from streamrec.api import Box, Face
from streamrec.daemon.messages import Channel
from streamrec.enrolment.feature_cache import load_snapshot
from streamrec.errors import StreamrecError
from streamrec.kinds import PLUGIN_KINDS
from streamrec.pipeline.threads import limit_library_threads
from streamrec.registry import Plugins, load_plugins
from streamrec.store.gallery import Gallery

WARM_UP_LANDMARKS = np.array([[48.0, 52], [80, 52], [64, 68], [50, 84], [78, 84]])


def run_preflight(channel: Channel) -> None:
    """If the request has a state directory, also fill its gallery's feature cache."""
    plugin_specs, expected_fingerprint, state_directory = channel.recv()
    limit_library_threads()
    plugins = load_plugins(plugin_specs)
    if plugins.compute_fingerprint(*PLUGIN_KINDS) != expected_fingerprint:
        raise StreamrecError("The installed plugins are of another revision than the daemon's.")
    plugins.fetch_models()
    warm_up_plugins(plugins)
    if state_directory:
        with Gallery(state_directory) as gallery:
            load_snapshot(gallery, plugins)
    channel.send(None)


def warm_up_plugins(plugins: Plugins) -> None:
    """Trigger lazy model loading, so that its delay and its errors precede the first face."""
    blank_image = np.full((128, 128, 3), 128, np.uint8)
    try:
        plugins.detector.detect(blank_image)
        plugins.features.extract([Face(blank_image, Box(32, 24, 64, 80), WARM_UP_LANDMARKS)])
    except StreamrecError:
        raise
    except Exception:
        return  # a plugin may reject a blank face, and a broken one also fails on real faces
