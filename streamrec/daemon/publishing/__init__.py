"""The sockets that subscribers connect to."""
