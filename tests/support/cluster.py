"""A real Dask scheduler and workers, started with the `dask` command, all on 127.0.0.1."""

import os
import subprocess
import sys

import trustme

from tests.support.waiting import find_free_port, is_listening, wait_until

LOOPBACK_OPTIONS = ["--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"]


class Cluster:
    """A context manager. `settings` is its [cluster] config table, and `processes` is by name."""

    def __init__(self, directory, use_tls=False):
        self.directory = directory
        self.processes = {}
        self._port = find_free_port()
        self._protocol = "tls" if use_tls else "tcp"
        self.settings = {"scheduler": f"{self._protocol}://127.0.0.1:{self._port}"}
        self._tls_options = []
        directory.mkdir(parents=True, exist_ok=True)
        if use_tls:
            self._create_certificates()

    def __enter__(self) -> Cluster:
        self.start_scheduler()
        return self

    def __exit__(self, *exception_info):
        for name in list(self.processes):
            self.kill_process(name)

    def start_scheduler(self, env=None):
        self._start_process("scheduler", ["scheduler", "--port", self._port], env)
        description = f"the scheduler in {self.directory}"
        wait_until(lambda: is_listening(self._port), description=description)

    def start_worker(self, name, env=None, thread_count=1):
        options = ["--name", name, "--nthreads", thread_count, "--no-nanny"]
        options += ["--local-directory", self.directory]
        self._start_process(name, ["worker", self.settings["scheduler"], *options], env)

    def kill_process(self, name):
        process = self.processes.pop(name)
        process.kill()
        process.wait()

    def _start_process(self, name, arguments, env=None):
        options = [*LOOPBACK_OPTIONS, "--protocol", self._protocol, *self._tls_options]
        command = [sys.executable, "-m", "dask", *map(str, arguments + options)]
        # A separate state directory shows that workers do not depend on the daemon's.
        overrides = {"STREAMREC_STATE_DIR": self.directory / "state"} | (env or {})
        environment = os.environ | {key: str(value) for key, value in overrides.items()}
        with (self.directory / f"{name}.log").open("a") as log_file:
            self.processes[name] = subprocess.Popen(
                command, stdout=log_file, stderr=log_file, env=environment
            )

    def _create_certificates(self):
        authority = trustme.CA()
        certificate = authority.issue_cert("127.0.0.1")
        paths = {key: self.directory / f"{key}.pem" for key in ("ca_file", "certificate", "key")}
        authority.cert_pem.write_to_path(paths["ca_file"])
        certificate.cert_chain_pems[0].write_to_path(paths["certificate"])
        certificate.private_key_pem.write_to_path(paths["key"])
        self.settings |= paths
        for option, path in zip(["ca-file", "cert", "key"], paths.values(), strict=True):
            self._tls_options += [f"--tls-{option}", path]
