"""A real OpenAI-compatible server: llama.cpp from conda-forge, with a chat model of 135 million parameters."""

import sys
from contextlib import contextmanager
from pathlib import Path

from tests.e2e import install, servers

MODEL = "HuggingFaceTB/SmolLM2-135M-Instruct"


def program():
    home = install.CACHE / "llama.cpp"
    if not home.exists():
        with install._building(home, needs={"micromamba": "micromamba"}) as work:
            create = ["micromamba", "create", "--yes", "--quiet", "--channel", "conda-forge"]
            install._run([*create, "--prefix", work / "env", "llama.cpp=*=cpu*"], work)
    return home / "env" / "bin" / "llama-server"


def model():
    """Its makers publish no file that llama.cpp reads, so we convert theirs."""
    home = install.CACHE / MODEL.partition("/")[2]
    if not home.exists():
        with install._building(home, needs={}) as work, servers._folder() as tools:
            pip = [sys.executable, "-m", "pip", "install", "--quiet", "--no-compile"]
            install._run([*pip, "--target", tools, "gguf", "huggingface_hub"], work)
            convert = [sys.executable, "-S", Path(__file__).with_name("to_gguf.py"), MODEL, "model.gguf"]
            install._run(["env", f"PYTHONPATH={tools}", "HF_HUB_DISABLE_TELEMETRY=1", *convert], work)
    return home / "model.gguf"


@contextmanager
def server(*, context_tokens, reply_tokens):
    """Yields the base URL."""
    port = servers.free_port()
    command = [program(), "--model", model(), "--host", servers.HOST, "--port", str(port), "--offline"]
    # With more than one thread, it spins for minutes on a busy machine.
    command += ["--threads", "1", "--parallel", "1", "--temp", "0", "--no-warmup"]
    command += ["--ctx-size", str(context_tokens), "--n-predict", str(reply_tokens)]
    with servers._folder() as folder, servers.running(command, folder, ports=[port]):
        url = f"http://{servers.HOST}:{port}"
        servers.wait_for(lambda: servers.get(f"{url}/health").is_success, "the model to load")
        yield f"{url}/v1"
