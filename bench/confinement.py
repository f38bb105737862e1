"""What each sandbox adds to a command's start, to its end, and to a build."""

import ctypes
import platform
import struct
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from statistics import median

from client import Client, connect
from launches import Bench, Metrics
from processes import require

COMMANDS = 300
BUILDS = 9
SOURCES = 40
UNCONFINED = "unconfined"

SYS_UNSHARE = {"x86_64": 272, "aarch64": 97}
PR_SET_SECCOMP = 22
PR_SET_NO_NEW_PRIVS = 38
SECCOMP_MODE_FILTER = 2


def refuse_namespaces() -> None:
    """Makes `unshare` fail with EPERM, as Docker does."""
    instructions = [
        (0x20, 0, 0, 0),  # Load the call's number.
        (0x15, 0, 1, SYS_UNSHARE[platform.machine()]),  # Skip one unless it is this.
        (0x06, 0, 0, 0x0005_0001),  # Fail.
        (0x06, 0, 0, 0x7FFF_0000),  # Allow.
    ]
    code = ctypes.create_string_buffer(b"".join(struct.pack("HBBI", *it) for it in instructions))
    program = struct.pack("HP", len(instructions), ctypes.addressof(code))
    libc = ctypes.CDLL(None)
    libc.prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0)
    require(libc.prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, program, 0, 0) == 0, "no seccomp filter")


@contextmanager
def each_sandbox(bench: Bench) -> Iterator[dict[str, Client]]:
    """Three Wrenches at once, so that they can take turns under the same load."""
    config = bench.home / ".wrench/config.toml"
    config.parent.mkdir()
    config.write_text("[sandbox]\nbasic = true\n")
    with ExitStack() as stack:
        clients = {
            UNCONFINED: stack.enter_context(connect(bench, ["--permissions", "full"])),
            "full sandbox": stack.enter_context(connect(bench)),
            "basic sandbox": stack.enter_context(connect(bench, before_exec=refuse_namespaces)),
        }
        probe = "(: > ../outside) 2> /dev/null; echo $? $(readlink /proc/self/ns/mnt)"
        free, full, basic = (client.tool("bash", command=probe).split()[:2] for client in clients.values())
        require([free[0], full[0], basic[0]] == ["0", "1", "1"], "the wrong commands were confined")
        require(full[1] != free[1] == basic[1], "the wrong sandbox was used")
        # Wrench lists a folder anew for each command until it is two seconds old.
        time.sleep(2.5)
        yield clients


def turns(clients: dict[str, Client], rounds: int) -> Iterator[tuple[str, Client]]:
    order = list(clients.items())
    for index in range(rounds):
        first = index % len(order)
        yield from order[first:] + order[:first]


def compare(label: str, samples: dict[str, list[float]]) -> Metrics:
    base = samples[UNCONFINED]
    metrics = {f"{label}, unconfined, median ms": median(base), f"{label}, unconfined, least ms": min(base)}
    for name, times in samples.items():
        if name != UNCONFINED:
            metrics[f"{label}, added by the {name}, median ms"] = median(times) - median(base)
            metrics[f"{label}, added by the {name}, least ms"] = min(times) - min(base)
    return metrics


def time_commands(bench: Bench, label: str) -> Metrics:
    """The command reads the clock, which splits the call into its start and its end."""
    with each_sandbox(bench) as clients:
        starts: dict[str, list[float]] = {name: [] for name in clients}
        ends: dict[str, list[float]] = {name: [] for name in clients}
        for name, client in turns(clients, COMMANDS):
            called = time.time()
            printed = client.tool("bash", command="echo $EPOCHREALTIME")
            answered = time.time()
            running = float(printed.split()[0])
            starts[name].append(1000 * (running - called))
            ends[name].append(1000 * (answered - running))
    return compare(f"Start, {label}", starts) | compare(f"End, {label}", ends)


def confined_command(bench: Bench) -> Metrics:
    return time_commands(bench, "small project")


def confined_command_in_large_project(bench: Bench) -> Metrics:
    """More folders than Wrench searches for repositories, a `.wrench`, and a home with secrets among much else."""
    for index in range(600):
        (bench.work / f"package{index // 20}/module{index}").mkdir(parents=True)
    (bench.work / ".wrench").mkdir()
    (bench.work / ".wrench/notes.md").write_text("notes")
    for name in [".ssh", ".gnupg", ".aws", ".cache", *(f"folder{index}" for index in range(60))]:
        (bench.home / name).mkdir()
    (bench.home / ".netrc").touch()
    return time_commands(bench, "large project")


def write_c_project(folder: Path) -> None:
    headers = "".join(f"#include <{name}.h>\n" for name in ("stdio", "stdlib", "string", "unistd", "pthread"))
    numbers = range(SOURCES)
    for number in numbers:
        (folder / f"part{number}.c").write_text(f'{headers}int part{number}(void) {{ return atoi("1"); }}\n')
    declarations = "".join(f"int part{number}(void);\n" for number in numbers)
    total = " + ".join(f"part{number}()" for number in numbers)
    (folder / "main.c").write_text(f'{headers}{declarations}int main(void) {{ printf("%d", {total}); }}\n')
    (folder / "Makefile").write_text("CFLAGS = -O2\nmain: $(patsubst %.c,%.o,$(wildcard *.c))\n")
    (folder / ".gitignore").write_text("*.o\nmain\n")


def confined_build(bench: Bench) -> Metrics:
    """Small files make many processes and opens for little compiling, which is the worst case for a sandbox."""
    write_c_project(bench.work)
    line = "make --silent --always-make && ./main"
    with each_sandbox(bench) as clients:
        builds: dict[str, list[float]] = {name: [] for name in clients}
        for name, client in turns(clients, BUILDS):
            started = time.monotonic()
            require(client.tool("bash", command=line).split()[0] == str(SOURCES), "the build is wrong")
            builds[name].append(1000 * (time.monotonic() - started))
    return compare("A build", builds)
