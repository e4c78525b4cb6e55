"""`streamrec demo`: the real daemon and a real subscriber, on a video rendered from ORL photos."""
