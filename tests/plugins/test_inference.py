import os
import subprocess
import sys

import pytest

from streamrec.errors import StreamrecError
from streamrec.registry import PluginSpec, build_plugin
from streamrec_plugins.detectors.yunet import WEIGHTS
from streamrec_plugins.inference import OnnxSession
from tests.support import run_cli
from tests.support.packages import write_installed_package


def run_python(code):
    environment = {key: value for key, value in os.environ.items() if not key.startswith("ORT_")}
    return subprocess.check_output([sys.executable, "-c", code], text=True, env=environment)


def test_the_runtime_loads_on_first_use_with_its_telemetry_off():
    code = """if True:
        import os, sys, numpy
        from streamrec_plugins.detectors.yunet import YuNet

        class ImportSpy:
            def find_spec(self, name, *args):
                if name == "onnxruntime":
                    print("telemetry disabled:", os.environ.get("ORT_DISABLE_TELEMETRY"))

        sys.meta_path.insert(0, ImportSpy())
        detector = YuNet()
        print("built")
        detector.detect(numpy.zeros((32, 32, 3), numpy.uint8))
    """
    assert run_python(code).splitlines() == ["built", "telemetry disabled: 1"]


@pytest.fixture
def cpu_only_runtime():
    import onnxruntime  # only after the fixtures have disabled its telemetry

    if "CUDAExecutionProvider" in onnxruntime.get_available_providers():
        pytest.skip("this onnxruntime has CUDA")


@pytest.mark.parametrize(("kind", "name"), [("detector", "yunet"), ("features", "sface")])
def test_missing_cuda_is_rejected_when_the_plugin_is_built(cpu_only_runtime, kind, name):
    with pytest.raises(StreamrecError, match=r'no CUDA.*onnxruntime-gpu.*device = "cpu"'):
        build_plugin(kind, PluginSpec(name, {"device": "cuda"}))


@pytest.mark.filterwarnings("ignore:Specified provider")
def test_session_that_falls_back_to_the_cpu_is_rejected(cpu_only_runtime):
    with pytest.raises(StreamrecError, match="CUDA did not start"):
        OnnxSession(WEIGHTS, "cuda")


def test_telemetry_is_off_before_a_plugin_imports_the_runtime(tmp_path):
    source = """
        import os
        print("telemetry disabled:", os.environ.get("ORT_DISABLE_TELEMETRY"))
        from streamrec_plugins.detectors.haar import streamrec_detector
    """
    write_installed_package(tmp_path, "eager_plugin", "eager", source)
    completed = run_cli("plugins", env={"PYTHONPATH": tmp_path, "ORT_DISABLE_TELEMETRY": ""})
    assert completed.stdout.splitlines()[0] == "telemetry disabled: 1"
