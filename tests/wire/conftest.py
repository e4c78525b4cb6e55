from tests.support.publishing import address, publisher

__all__ = ["address", "publisher"]
