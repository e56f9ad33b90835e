"""The record of a launch: its command and variables, with secrets masked, and the machine."""

import asyncio
import platform
import shutil

from seatrial.core.journal import credentials
from seatrial.core.journal.redaction import Redactor
from seatrial.core.journal.server_log import Launch
from seatrial.core.servers.command_line import CommandLine

_SHARED_PREFIXES = ("CUDA_", "NCCL_", "GLOO_", "PYTORCH_", "HF_HUB_", "HIP_", "HSA_")
_GPU_QUERY = ("nvidia-smi", "--query-gpu=name,memory.total,driver_version", "--format=csv,noheader")
_GPU_QUERY_SECONDS = 5


def masked_words(command: CommandLine, redactor: Redactor) -> list[str]:
    """A key too short to be looked for in other text is still masked where the command gives it."""
    secrets = set(filter(None, credentials.in_command(command.words)))
    words = []
    for place, word in enumerate(command.words):
        name, equals, value = word.partition("=")
        if command.inner and command.shell_text and place == command.shell_text.place:
            word = command.shell_text.rewritten(masked_words(command.inner, redactor))
        elif word in secrets:
            word = "*" * len(word)
        elif equals and value in secrets:
            word = f"{name}={'*' * len(value)}"
        words.append(redactor.log_line(word))
    return words


def describe_launch(command: CommandLine, server: CommandLine | None, gpus: list[str], redactor: Redactor) -> Launch:
    """`server` is the server's own command, where `command` is a script."""
    own = server or command
    prefixes = _SHARED_PREFIXES + (own.kind.program.variables if own.kind and own.kind.program else ())

    def masked(settings: dict[str, str]) -> dict[str, str]:
        return {
            name: "*" * len(value) if credentials.names_a_secret(name) else redactor.log_line(value)
            for name, value in settings.items()
        }

    return Launch(
        command=masked_words(command, redactor),
        server_command=masked_words(server, redactor) if server else [],
        variables=masked({name: value for name, value in own.variables.items() if name.startswith(prefixes)}),
        config_file=masked({name: value for name, value in own.config_file.items() if name.startswith("-")}),
        gpus=gpus,
        system=f"{platform.system()} {platform.release()} {platform.machine()}",
    )


async def list_gpus() -> list[str]:
    if not shutil.which(_GPU_QUERY[0]):
        return []
    query = await asyncio.create_subprocess_exec(
        *_GPU_QUERY, stdin=asyncio.subprocess.DEVNULL, stdout=asyncio.subprocess.PIPE, stderr=asyncio.subprocess.DEVNULL
    )
    try:
        output, _ = await asyncio.wait_for(query.communicate(), _GPU_QUERY_SECONDS)
    except TimeoutError:
        query.kill()
        return []
    return output.decode(errors="replace").splitlines() if query.returncode == 0 else []
