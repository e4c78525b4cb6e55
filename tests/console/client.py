"""A minimal HTTP client for a console on loopback."""

import http.client
import json
from typing import NamedTuple

MULTIPART_BOUNDARY = "a-boundary-that-no-test-file-contains"


class Response(NamedTuple):
    status: int
    headers: http.client.HTTPMessage
    body: bytes

    def json(self):
        return json.loads(self.body)


class ConsoleClient:
    token = "a token for tests"

    def __init__(self, port, tls_context=None):
        self.port, self._tls_context = port, tls_context
        self.base_url = f"http://127.0.0.1:{port}/"
        self.url_with_token = f"{self.base_url}#token={self.token}"
        self.settings = {"bind": f"127.0.0.1:{port}", "token": self.token}
        """The [console] section that this client expects."""

    def send_request(self, method, path, body=None, **headers):
        """A dict `body` is sent as JSON. A header whose value is None is omitted."""
        if self._tls_context:
            connection = http.client.HTTPSConnection(
                "127.0.0.1", self.port, context=self._tls_context
            )
        else:
            connection = http.client.HTTPConnection("127.0.0.1", self.port)
        headers = {"Authorization": f"Bearer {self.token}"} | headers
        headers = {name.replace("_", "-"): value for name, value in headers.items() if value}
        try:
            connection.request(
                method, path, json.dumps(body) if isinstance(body, dict) else body, headers
            )
            response = connection.getresponse()
            return Response(response.status, response.headers, response.read())
        finally:
            connection.close()

    def get_json(self, path):
        return self.send_request("GET", path).json()

    def upload_files(self, person_name, contents_by_file_name, **fields):
        fields = {"name": person_name, **fields}
        parts = [(f'name="{name}"', value.encode()) for name, value in fields.items()]
        parts += [
            (f'name="files"; filename="{file_name}"', content)
            for file_name, content in contents_by_file_name.items()
        ]
        delimiter = f"--{MULTIPART_BOUNDARY}"
        body = b"".join(
            f"{delimiter}\r\nContent-Disposition: form-data; {disposition}\r\n\r\n".encode()
            + content
            + b"\r\n"
            for disposition, content in parts
        )
        body += f"{delimiter}--\r\n".encode()
        content_type = f"multipart/form-data; boundary={MULTIPART_BOUNDARY}"
        return self.send_request("POST", "/api/people", body, Content_Type=content_type)
