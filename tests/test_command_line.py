"""Reading and editing a server's command line."""

import shlex

import pytest
from hypothesis import given
from hypothesis import strategies as st

from seatrial.core.journal.redaction import Redactor
from seatrial.core.runner.launch import describing, preparing
from seatrial.core.runner.launch.start import expected_url
from seatrial.core.servers.command_line import CommandLine
from seatrial.core.servers.edit_command import edited
from seatrial.core.servers.edits import removing, setting


def read(text, **inherited):
    return CommandLine(shlex.split(text), inherited)


@pytest.mark.parametrize(
    ("text", "kind", "model", "url"),
    [
        ("vllm serve org/m", "vllm", "org/m", "http://127.0.0.1:8000"),
        ("env A=1 /opt/bin/vllm serve --enforce-eager org/m --port=81", "vllm", "org/m", "http://127.0.0.1:81"),
        ("uv run --with vllm vllm serve m --host :: --port 9", "vllm", "m", "http://[::1]:9"),
        ("python3 -m vllm.entrypoints.openai.api_server --model m", "vllm", "m", "http://127.0.0.1:8000"),
        ("vllm serve m --ssl-certfile c.pem --host 10.0.0.2", "vllm", "m", "https://10.0.0.2:8000"),
        ("python -m sglang.launch_server --model m --tp 2", "sglang", "m", "http://127.0.0.1:30000"),
        ("./llama-server -m a.gguf -ngl -1 --port 7", "llamacpp", "a.gguf", "http://127.0.0.1:7"),
        ("env LLAMA_ARG_PORT=7 llama-server -hf org/m", "llamacpp", "org/m", "http://127.0.0.1:7"),
        ("OLLAMA_HOST=0.0.0.0:5 ollama serve", "ollama", None, "http://127.0.0.1:5"),
        ("sudo docker run --rm -it --gpus all -p 81:8000 vllm/vllm-openai:v1 m", "vllm", "m", "http://127.0.0.1:81"),
        ("docker run -p10.0.0.2:81:82 x/llama.cpp:server -m a --port 82", "llamacpp", "a", "http://10.0.0.2:81"),
        ("docker run --network=host --name vllm ollama/ollama", "ollama", None, "http://127.0.0.1:11434"),
        ("docker run -p 1:2 img bash -c 'cd /x && vllm serve m --port 2 | tee l'", "vllm", "m", "http://127.0.0.1:1"),
        ("./serve.sh --port 5", None, None, "http://127.0.0.1:5"),
        ("./serve.sh", None, None, None),
    ],
)
def test_the_server_its_model_and_its_address_are_read(text, kind, model, url):
    command = read(text)

    assert (command.kind and command.kind.id, command.model, expected_url(command)) == (kind, model, url)


@pytest.mark.parametrize(
    ("before", "edit", "after"),
    [
        ("vllm serve m", setting("--max-model-len", 9), "vllm serve m --max-model-len 9"),
        ("vllm serve m --max_model_len=1 -tp 2", setting("--max-model-len", 9), "vllm serve m --max_model_len=9 -tp 2"),
        ("llama-server -c 1 --jinja --ctx-size 2", setting("--ctx-size", 9), "llama-server --jinja --ctx-size 9"),
        ("vllm serve --enforce-eager m", removing("--enforce-eager"), "vllm serve m"),
        ("vllm serve m --no-enable-lora", setting("--enable-lora"), "vllm serve m --enable-lora"),
        ("uv run --port 1 vllm serve m", removing("--port"), "uv run --port 1 vllm serve m"),
        ("vllm serve m", setting("A", 1), "env A=1 vllm serve m"),
        ("env A=0 B=2 vllm serve m", setting("A", 1), "env A=1 B=2 vllm serve m"),
        ("vllm serve m", removing("INHERITED"), "env -u INHERITED vllm serve m"),
        ("docker run -e A=0 --rm vllm/x m", setting("A", 1), "docker run --rm -e A=1 vllm/x m"),
        ("docker run --rm vllm/x m", setting("--shm-size", "16g"), "docker run --rm --shm-size 16g vllm/x m"),
        (
            """sh -c 'a; vllm serve "$M" --x 1 2>&1 | b'""",
            setting("--x", "b c"),
            """sh -c "a; vllm serve \\"$M\\" --x 'b c' 2>&1 | b" """,
        ),
    ],
)
def test_an_edit_changes_nothing_else(before, edit, after):
    assert edited(read(before, INHERITED="1"), [edit]).words == shlex.split(after)


WORDS = st.sampled_from(["--port", "1", "-tp", "--x=1", "--enforce-eager", "m", "A=b", "'", "-1", "", "--", "a b"])
STARTS = st.sampled_from(["vllm serve", "env B=1 llama-server", "docker run --rm vllm/x", "./script"])


@given(STARTS, st.lists(WORDS, max_size=6))
def test_what_is_set_is_read_back_and_what_is_removed_is_gone(start, rest):
    command = CommandLine([*start.split(), *rest])

    assert edited(command, [setting("--port", 77)]).stated_port == 77
    assert "--port" not in edited(command, [removing("--port")]).flags
    assert edited(command, [setting("NEW", 1)]).variables["NEW"] == "1"


def test_a_config_file_is_read_through_a_containers_volume_and_the_command_wins(tmp_path):
    (tmp_path / "c.yaml").write_text("\ufeffport: 82\r\napi_key: from-the-file-1\r\nmax-model-len: 5\r\n")
    text = f"docker run -p 81:82 -v {tmp_path}:/etc/v:ro vllm/x m --config /etc/v/c.yaml --max-model-len 6"

    command = preparing.read_command(shlex.split(text))

    assert expected_url(command) == "http://127.0.0.1:81"
    assert (preparing.key_of(command), command.value("context")) == ("from-the-file-1", "6")


def test_a_containers_env_file_is_read_and_only_the_servers_variables_are_recorded(tmp_path):
    (tmp_path / "env").write_text("# a=b\r\nVLLM_API_KEY=from-the-file-1\r\nVLLM_A=1\nVLLM_B=1\nOTHER=private\n")
    command = preparing.read_command(shlex.split(f"docker run --env-file {tmp_path}/env -e VLLM_B=2 vllm/x m"))

    launch = describing.describe_launch(command, None, [], Redactor())

    assert (preparing.key_of(command), command.flags, launch.config_file) == ("from-the-file-1", {}, {})
    assert launch.variables == {"VLLM_API_KEY": "*" * 15, "VLLM_A": "1", "VLLM_B": "2"}


@pytest.mark.parametrize(
    "text",
    [
        "vllm serve m --api-key {}",
        "env HF_TOKEN={} vllm serve m",
        "docker run -e VLLM_API_KEY={} vllm/x m",
        "llama-server --api-key={}",
        "sh -c 'vllm serve m --api-key {} --port 1'",
    ],
)
@pytest.mark.parametrize("secret", ["s3cr3t-value-9", "tiny"])
def test_a_secret_is_masked_wherever_the_command_gives_it(text, secret):
    command, redactor = read(text.format(secret)), Redactor()
    preparing.learn_secrets(redactor, command)

    assert secret not in describing.describe_launch(command, None, [], redactor).model_dump_json()
