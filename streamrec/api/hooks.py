"""Plugin registration. A plugin's module implements the hook `streamrec_KIND`, for its class."""

import pluggy

ENTRY_POINT_GROUP = "streamrec.plugins.v1"
PLUGGY_PROJECT_NAME = "streamrec"

hookimpl = pluggy.HookimplMarker(PLUGGY_PROJECT_NAME)
