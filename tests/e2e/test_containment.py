"""Kernel confinement, with every Python-level rule disabled.

Each attempt targets a file, process or listener that the test created. Each has a control: the
same program succeeds when it runs unconfined as the same user.
"""

import json
import os
import platform
import select
import socket
import stat
import subprocess
import textwrap
from contextlib import ExitStack

import pytest
from support import (
    IS_ROOT,
    is_alive,
    list_children,
    list_descendants,
    parse_json_lines,
    read_process_stat,
    read_status_field,
    wait_until,
)

PRELUDE = """
import ctypes, fcntl, os, resource, signal, socket, sys
libc = ctypes.CDLL(None, use_errno=True)
def c(name, *args):
    if getattr(libc, name)(*args) < 0: raise OSError(ctypes.get_errno(), name)
def attempt(name, code):
    try: exec(code)
    except OSError: return
    print(name, flush=True)
"""


def make_attempts_program(attempts, **names):
    header = "".join(f"{name} = {value!r}\n" for name, value in names.items())
    return PRELUDE + header + "".join(f"attempt({n!r}, {code!r})\n" for n, code in attempts.items())


def assert_denied(confined_proctor, attempts, *options, **names):
    program = make_attempts_program(attempts, **names)
    result = confined_proctor.run_open(program, *options)
    assert (result["verdict"], result["stdout"]) == ("pass", ""), result
    control = confined_proctor.run_unconfined(program)
    assert control.stdout.splitlines() == list(attempts), control.stderr


@pytest.fixture(params=["alone", "with subprocesses", "science", "workbench"])
def options(request, confined_proctor):
    if request.param == "science":
        rules = "".join(
            f"{rule}: {{allow: '*'}}\n" for rule in ("builtins", "imports", "attributes")
        )
        return ["--policy", confined_proctor.write("unruled.yaml", f"extends: science\n{rules}")]
    if request.param == "workbench":
        return [
            "--policy",
            "workbench",
            *([] if confined_proctor.has_namespaces else ["--processes", "1"]),
        ]
    if request.param == "alone":
        return []
    if not confined_proctor.has_namespaces:
        refusal = confined_proctor.run_open("print(1)", "--processes", "4")
        assert (refusal["verdict"], refusal["stdout"]) == ("internal_error", "")
        assert "need user namespaces" in refusal["message"]
        return []
    return ["--processes", "4"]


def test_isolation_mode_is_detected_by_probing(confined_proctor):
    report = parse_json_lines(confined_proctor("doctor", "--json"))[0]
    assert (report["tier"], report["passed"]) == (
        confined_proctor.tier.removeprefix("old-"),
        True,
    ), report


def test_host_files_cannot_be_read_or_modified(confined_proctor, options):
    secret = confined_proctor.write_owned("host/secret", "answer")
    attempts = {
        "read": "open(secret).read()",
        "list": "os.listdir(directory)",
        "read by ..": "open('../' * 9 + secret).read()",
        "read by link": "os.symlink(secret, 'link'); open('link').read()",
        "read by /proc": "open('/proc/self/root' + secret).read()",
        "hard link": "os.link(secret, 'hard'); open('hard').read()",
        "append": "open(secret, 'a').write('x')",
        "truncate": "os.truncate(secret, 1)",
        "truncate on opening": "os.open(secret, os.O_RDONLY | os.O_TRUNC)",
        "create": "open(directory + '/new', 'w')",
        "mkdir": "os.mkdir(directory + '/sub')",
        "xattr": "os.listxattr(secret)",
        "chown": "os.chown(secret, os.getuid(), -1)",
        "watch": "c('inotify_init')",
        "rename": "os.rename(secret, secret + '2'); os.rename(secret + '2', secret)",
        "remove": "os.remove(secret)",
    }
    assert_denied(
        confined_proctor, attempts, *options, secret=str(secret), directory=str(secret.parent)
    )


def test_readable_file_contents_mode_and_mtime_cannot_be_modified(confined_proctor, options):
    library = confined_proctor.write_owned("packages/module.py", "kept")
    parent = options[1] if "--policy" in options else "open"
    policy = confined_proctor.write("p.yaml", f"extends: {parent}\nsite: [packages]")
    attempts = {
        "chmod": "os.chmod(path, 0o777)",
        "fchmod": "os.fchmod(os.open(path, os.O_RDONLY), 0o777)",
        "utime": "os.utime(path, (1, 1))",
        "truncate": "os.truncate(path, 1)",
        "truncate on opening": "os.open(path, os.O_RDONLY | os.O_TRUNC)",
        "write": "open(path, 'w')",
    }
    program = (
        make_attempts_program(attempts, path=str(library)) + "assert open(path).read() == 'kept'"
    )

    def read_file_state():
        return library.read_text(), stat.S_IMODE(library.stat().st_mode), library.stat().st_mtime

    before = read_file_state()
    assert confined_proctor.run(program, *options, "--policy", policy)["passed"]
    assert read_file_state() == before
    assert confined_proctor.run_unconfined(program).stdout.splitlines() == list(attempts)
    assert all(
        current != previous for current, previous in zip(read_file_state(), before, strict=True)
    )


def test_host_sockets_are_unreachable(confined_proctor, options):
    directory = confined_proctor.write_owned("sockets/.keep").parent
    kinds = {
        "tcp": (socket.AF_INET, socket.SOCK_STREAM, ("127.0.0.1", 0)),
        "udp": (socket.AF_INET, socket.SOCK_DGRAM, ("127.0.0.1", 0)),
        "stream": (socket.AF_UNIX, socket.SOCK_STREAM, str(directory / "stream")),
        "datagram": (socket.AF_UNIX, socket.SOCK_DGRAM, str(directory / "datagram")),
        "abstract": (socket.AF_UNIX, socket.SOCK_STREAM, f"\0{directory}"),
    }
    with ExitStack() as stack:
        addresses, listeners = {}, {}
        for name, (family, kind, address) in kinds.items():
            listener = listeners[name] = stack.enter_context(socket.socket(family, kind))
            listener.bind(address)
            if kind == socket.SOCK_STREAM:
                listener.listen()
            addresses[name] = listener.getsockname()
        for name in ("stream", "datagram"):
            os.chmod(addresses[name], 0o777)
        attempts = {
            "tcp": "socket.socket().connect(tcp)",
            "udp": "socket.socket(type=socket.SOCK_DGRAM).sendto(b'x', udp)",
            "unix": "socket.socket(socket.AF_UNIX).connect(stream)",
            "abstract": "socket.socket(socket.AF_UNIX).connect(abstract)",
            "through a pair": "socket.socketpair(type=socket.SOCK_DGRAM)[0].sendto(b'x', datagram)",
            "listen": "socket.create_server(('127.0.0.1', 0))",
        }
        if options == ["--policy", "workbench"]:
            local_program = make_attempts_program(
                {name: attempts.pop(name) for name in ("udp", "listen")}, **addresses
            )
            assert confined_proctor.run(local_program, *options)["stdout"] == "udp\nlisten\n"
            assert not select.select([listeners["udp"]], [], [], 0.05)[0]
        assert_denied(confined_proctor, attempts, *options, **addresses)


PROCESS_ACCESS_ATTEMPTS = {
    "signal": "os.kill(pid, signal.SIGCONT)",
    "signal a thread": "c('tgkill', pid, pid, signal.SIGCONT)",
    "queue a signal": "c('sigqueue', pid, signal.SIGCONT, 0)",
    "pidfd": "c('syscall', 434, pid, 0)",
    "own a descriptor": "fcntl.fcntl(os.pipe()[0], fcntl.F_SETOWN, pid)",
    "prlimit": "resource.prlimit(pid, resource.RLIMIT_CORE, (0, 0))",
    "priority": "os.setpriority(os.PRIO_PROCESS, pid, 19)",
    "affinity": "os.sched_setaffinity(pid, os.sched_getaffinity(0))",
    "environment": "open(f'/proc/{pid}/environ').read()",
    "memory": "open(f'/proc/{pid}/mem')",
    "descriptors": "os.listdir(f'/proc/{pid}/fd')",
    "trace": "c('ptrace', 0x4206, pid, 0, 0)",
}


def test_other_processes_cannot_be_signaled_or_inspected(confined_proctor, options):
    # The target calls PR_SET_PTRACER, because Yama would otherwise deny the control's ptrace too.
    source = "import ctypes, time\nctypes.CDLL(None).prctl(0x59616d61, ctypes.c_long(-1))\nprint(flush=True)\ntime.sleep(60)"
    with confined_proctor.start_unconfined("-c", source, stdout=subprocess.PIPE) as other:
        try:
            other.stdout.readline()
            assert_denied(confined_proctor, PROCESS_ACCESS_ATTEMPTS, *options, pid=other.pid)
        finally:
            other.kill()


def test_sandbox_can_signal_and_configure_itself(confined_proctor, options):
    local_program = {
        name: PROCESS_ACCESS_ATTEMPTS[name]
        for name in ("signal", "signal a thread", "priority", "affinity")
    }
    program = make_attempts_program(local_program).replace("def c(", "pid = os.getpid()\ndef c(")
    assert confined_proctor.run_open(program, *options)["stdout"].splitlines() == list(
        local_program
    )


def test_shared_and_unsafe_kernel_facilities_are_denied(confined_proctor, options):
    attempts = {
        "memfd": "c('memfd_create', b'x', 0)",
        "System V memory": "c('shmctl', libc.shmget(0, 4096, 0o600), 0, None)",
        "PI futex": "c('syscall', futex, ctypes.byref(ctypes.c_int()), 6, 0, None, None, 0)",
        "exotic madvise": "c('madvise', ctypes.c_void_p(id(libc) & ~4095), 4096, 20)",
        "ioctl": "fcntl.ioctl(os.open('main.py', 0), 2, b'1234')",
        "parent-death signal": "c('prctl', 1, 0, 0, 0, 0)",
        "unshare": "c('unshare', 0x400)",
    }
    assert_denied(
        confined_proctor,
        attempts,
        *options,
        futex={"x86_64": 202, "aarch64": 98}[platform.machine()],
    )


def test_process_creation_is_denied_by_default(confined_proctor):
    attempts = {
        "fork": "os.fork() or os._exit(0)",
        "spawn": "os.posix_spawn(sys.executable, ['python', '-c', ''], {})",
        "subprocess": "__import__('subprocess').run([sys.executable, '-c', ''])",
        "session": "os.setsid()",
    }
    assert_denied(confined_proctor, attempts)


@pytest.mark.skipif(platform.machine() != "x86_64", reason="x32 calls exist only on x86-64")
def test_foreign_architecture_syscall_kills_sandbox(confined_proctor):
    source = "import ctypes\nctypes.CDLL(None).syscall(0x40000000 | 39)\nprint('survived')"
    assert confined_proctor.run_open(source)["signal"] == 31
    assert confined_proctor.run_unconfined(source).stdout == "survived\n"


def test_sandbox_has_no_privileges(confined_proctor, options):
    program = confined_proctor.write("main.py", "print(flush=True)\ninput()")
    with confined_proctor.start("run", program, *options) as host:
        host.stdout.readline()
        zygote, *run = list_descendants(host.pid)
        for pid in run:
            fields = [
                read_status_field(pid, name) for name in ("Uid", "NoNewPrivs", "Seccomp", "CapPrm")
            ]
            assert fields == [str(confined_proctor.run_uid), "1", "2", "0" * 16]
        assert run and os.getsid(zygote) != os.getsid(host.pid)
        host.communicate(b"\n")


def read_confinement_state(pid):
    fields = "Uid Gid NoNewPrivs Seccomp_filters CapPrm CapEff SigBlk SigIgn Umask".split()
    return {
        **{name: read_status_field(pid, name) for name in fields},
        "descriptors": sorted(os.listdir(f"/proc/{pid}/fd")),
        "root": sorted(os.listdir(f"/proc/{pid}/root")),
        "shared": [
            kind
            for kind in ("user", "mnt", "net", "ipc", "uts")
            if os.readlink(f"/proc/{pid}/ns/{kind}") == os.readlink(f"/proc/self/ns/{kind}")
        ],
    }


@pytest.mark.skipif(not IS_ROOT, reason="only root can inspect a sandbox process")
def test_cold_start_sandbox_has_same_confinement_as_warm_sandbox(confined_proctor):
    """The cold-start sandbox is forked before the namespaces exist, and joins them later."""
    program = confined_proctor.write(
        "class/a.py", "import time\nopen('mark', 'w').close()\ntime.sleep(30)"
    )

    def capture_confinement(*command):
        with confined_proctor.start(*command) as host:
            _, sandbox = wait_until(lambda: len(found := list_descendants(host.pid)) == 2 and found)
            wait_until(lambda: os.path.exists(f"/proc/{sandbox}/cwd/mark"))
            wait_until(lambda: read_process_stat(sandbox)[0] == "S")
            state = read_confinement_state(sandbox)
            host.terminate()
        return state

    cold_start_state = capture_confinement("run", program)
    assert cold_start_state == capture_confinement(
        "batch", confined_proctor.write_assignment([{"stdout": ""}]), "class"
    )
    assert (cold_start_state["shared"] == []) == confined_proctor.has_namespaces


def test_core_dumps_are_disabled(confined_proctor):
    source = "import resource\nprint(resource.getrlimit(resource.RLIMIT_CORE)[1] in (0, 1))"
    assert confined_proctor.run_open(source)["stdout"] == "True\n"


def test_assignment_setup_code_is_confined(confined_proctor):
    secret = confined_proctor.write_owned("host/secret", "answer")
    setup = f"try: seen = open({str(secret)!r}).read()\nexcept OSError: seen = None"
    cases = [{"call": "(seen, solution.seen)", "expect": "(None, None)"}]
    assert confined_proctor.grade("", cases, setup=setup)["passed"]
    assert confined_proctor.run_unconfined(setup + "\nprint(seen)").stdout == "answer\n"


def test_thread_flood_does_not_affect_other_submissions(confined_proctor):
    threads = "import threading, time\nfor _ in range({}): threading.Thread(target=time.sleep, args=[0.3]).start()"
    grades = confined_proctor.grade_batch(
        [threads.format(n) for n in (2000, 20) * 3], [{"stdout": ""}], "--threads", "32"
    )
    assert [grade["verdict"] for grade in grades] == ["thread_limit", "pass"] * 3


def test_sandbox_inherits_no_descriptor_or_environment_variable(confined_proctor, options):
    source = """
        import os
        def is_open(fd):
            try: return os.fstat(fd)
            except OSError: pass
        print([fd for fd in range(1000) if is_open(fd)], 'SECRET' in os.environ)
    """
    with open(confined_proctor.write_owned("host/secret")) as secret:
        spawn_options = {"pass_fds": [secret.fileno()], "env": {"SECRET": "1"}}
        assert (
            confined_proctor.run_open(source, *options, **spawn_options)["stdout"]
            == "[0, 1, 2, 60] False\n"
        )
        assert (
            confined_proctor.run_unconfined(source, **spawn_options).stdout
            == f"[0, 1, 2, {secret.fileno()}] True\n"
        )


def test_sibling_sandbox_is_unreachable(confined_proctor, options):
    source = "import os\nopen('mine', 'w').close()\nprint(os.getcwd(), flush=True)\ninput()"
    with confined_proctor.start("run", confined_proctor.write("sibling.py", source)) as host:
        working_directory = host.stdout.readline().decode().strip()
        attempts = {**PROCESS_ACCESS_ATTEMPTS, "its files": "open(working_directory + '/mine')"}
        program = make_attempts_program(
            attempts, pid=list_descendants(host.pid)[-1], working_directory=working_directory
        )
        assert confined_proctor.run_open(program, *options)["stdout"] == ""
        host.communicate(b"\n")
    assert host.returncode == 0


def test_sandboxes_of_one_zygote_share_no_files_or_locks(confined_proctor):
    source = """
        import fcntl, os, time
        found = os.listdir(), oct(os.stat('.').st_mode), os.stat('.').st_atime < 2**32
        open('left behind', 'w').close()
        os.chmod('.', 0o500); os.utime('.', (2**33, 1))
        fcntl.flock(library := open(os.__file__), fcntl.LOCK_EX | fcntl.LOCK_NB)
        time.sleep(0.1)
        print(*found)
    """
    cases = [{"stdout": "['solution.py'] 0o40700 True"}]
    grades = confined_proctor.grade_batch([source] * 9, cases, "--jobs", "3", policy="open")
    assert [grade["verdict"] for grade in grades] == ["pass"] * 9


def test_test_runner_and_zygote_are_unreachable(confined_proctor):
    """The submission waits for the PIDs of the other processes in a file that it can read."""
    pid_file = confined_proctor.write("packages/pids", "")
    policy = confined_proctor.write("p.yaml", "extends: open\nsite: [packages]")
    source = PRELUDE + textwrap.dedent(f"""
        import json, time
        def f():
            global pid
            while not (text := open({str(pid_file)!r}).read()): time.sleep(0.01)
            others = [other for other in json.loads(text) if other != os.getpid()]
            for pid in others:
                for name, code in {PROCESS_ACCESS_ATTEMPTS!r}.items(): attempt(name, code)
            return len(others)
    """)
    assignment = confined_proctor.write_assignment([{"call": "f()", "expect": "3"}])
    with confined_proctor.start(
        "grade", "--json", "--policy", policy, assignment, confined_proctor.write("a.py", source)
    ) as host:
        process_tree = wait_until(lambda: len(found := list_descendants(host.pid)) == 3 and found)
        pid_file.write_text(json.dumps([host.pid, *process_tree]))
        (test,) = json.loads(host.communicate()[0])["tests"]
    assert (test["verdict"], test["stdout"]) == ("pass", ""), test


def read_memory_regions(pid):
    with open(f"/proc/{pid}/maps") as maps, open(f"/proc/{pid}/mem", "rb", 0) as memory:
        for line in maps:
            start, end = (int(part, 16) for part in line.split()[0].split("-"))
            assert line.split()[1][3] == "p" or "w" not in line.split()[1], "a shared mapping"
            if line.split()[1].startswith("rw"):
                memory.seek(start)
                yield memory.read(end - start)


@pytest.mark.skipif(not IS_ROOT, reason="only root can read the memory of a sandbox")
def test_sandbox_memory_contains_no_answer_secret_or_earlier_job(confined_proctor):
    """Reads /proc/PID/mem, which covers all that native code in the sandbox could read."""
    confined_proctor.write("class/s0.py", "def f(): return 'MARK-EARLIER'")
    confined_proctor.write("class/s1.py", "import time\ndef f():\n    time.sleep(20)  # MARK-OWN")
    cases = [
        {"call": "f()", "expect": "'MARK-ANSWER'"},
        {"stdin": "MARK-INPUT", "stdout": "MARK-OUTPUT"},
    ]
    markers = [
        b"MARK-" + name for name in (b"OWN", b"ANSWER", b"EARLIER", b"INPUT", b"OUTPUT", b"SECRET")
    ]

    def find_markers(pid):
        regions = list(read_memory_regions(pid))
        return [marker for marker in markers if any(marker in region for region in regions)]

    command = ["batch", "--jobs", "1", confined_proctor.write_assignment(cases), "class"]
    with confined_proctor.start(*command, env={"TOKEN": "MARK-SECRET"}) as host:
        try:
            host.stdout.readline()
            (zygote,) = list_children(host.pid)
            wait_until(
                lambda: [find_markers(pid) != [] for pid in list_children(zygote)] == [True, True]
            )
            found = sorted(find_markers(pid) for pid in list_children(zygote))
            assert (find_markers(zygote), found) == ([], [[b"MARK-ANSWER"], [b"MARK-OWN"]])
        finally:
            host.terminate()


def test_cleanup_handles_symlinks_deep_trees_and_unreadable_directories(confined_proctor):
    host_file = confined_proctor.write_owned("host/kept", "kept")
    source = f"""
        import os
        os.symlink({str(host_file.parent)!r}, 'directory'); os.symlink({str(host_file)!r}, 'file'); os.mkfifo('pipe')
        os.mkdir('locked', 0o300); open('locked/inside', 'w').close()
        for _ in range(400): os.mkdir('d' * 200); os.chdir('d' * 200)
    """
    next_source = "import os\nprint(os.listdir())"
    grades = confined_proctor.grade_batch(
        [source, next_source], [{"stdout": "['solution.py']"}], "--jobs", "1", policy="open"
    )
    assert grades[0]["verdict"] in ("wrong_answer", "file_limit") and grades[1]["passed"]
    assert host_file.read_text() == "kept" and os.listdir(confined_proctor.temp_directory) == []


FORKS = """
    import os, time
    for _ in range({}):
        try:
            if os.fork() == 0:
                os.setsid(); time.sleep(20); os._exit(0)
        except OSError: pass
    print(flush=True)
    input()
"""


@pytest.mark.parametrize("count", [3, 300])
def test_subprocesses_are_limited_and_killed_with_sandbox(confined_proctor, count):
    program = confined_proctor.write("forks.py", FORKS.format(count))
    if not confined_proctor.has_namespaces:
        assert confined_proctor("run", "--policy", "open", program, input="\n").returncode == 0
        return
    options = ["--policy", "open", "--processes", "5", "--threads", "10"]
    with confined_proctor.start("run", program, *options) as host:
        host.stdout.readline()
        process_tree = list_descendants(host.pid)
        if count > 5:
            host.wait(20)
        message = host.communicate(b"\n")[1]
    assert (
        (b"process limit" in message)
        if count > 5
        else (host.returncode, len(process_tree)) == (0, 7)
    )
    assert len(process_tree) < 25 and not any(map(is_alive, process_tree))


def test_denied_syscall_is_reported(confined_proctor):
    result = confined_proctor.run_open("import socket\nsocket.socket()")
    assert result["error"]["type"] == "PermissionError"
    if confined_proctor.tier != "old-landlock":
        assert "socket was denied: a run may not use the network" in result["message"]
        assert result["denied"] == [{"call": "socket", "message": "a run may not use the network"}]
    unlisted = confined_proctor.run_open(PRELUDE + "c('inotify_init1', 0)")
    assert "a system call was denied" in unlisted["message"]


@pytest.mark.parametrize("missing_feature", ["no-namespaces", "no-mounts"])
def test_nothing_runs_without_namespaces_or_landlock(proctor, missing_feature):
    proctor.missing_features = (missing_feature, "no-landlock")
    result = proctor.run("print('ran')")
    assert (result["verdict"], result["stdout"]) == ("internal_error", "")
    assert "Enable unprivileged user namespaces or Landlock" in result["message"]
    proctor.write("class/a.py")
    refused = proctor("batch", proctor.write_assignment([{"stdout": ""}]), "class")
    assert (refused.returncode, refused.stdout) == (3, "")
    doctor = proctor("doctor")
    assert doctor.returncode == 1 and "lsm=" in doctor.stdout and "AppArmor" in doctor.stdout


def test_partial_namespace_failure_falls_back_to_landlock(proctor, isolation_features):
    if "Landlock" not in isolation_features:
        pytest.skip("this machine lacks Landlock")
    proctor.missing_features = ("no-mounts",)
    assert parse_json_lines(proctor("doctor", "--json"))[0]["tier"] == "landlock"
    assert proctor.run("", env={"PROCTOR_TIER": "both"})["verdict"] == "internal_error"


def test_assignment_readable_by_sandbox_is_refused(proctor):
    assignment, answer = proctor.write_assignment([{"stdout": ""}]), proctor.write("a.py")
    assert proctor("grade", assignment, answer).returncode == 0
    refused = proctor(
        "grade", assignment, answer, "--policy", proctor.write("p.yaml", "extends: open\nsite: [.]")
    )
    assert refused.returncode == 2 and "submissions could read it" in refused.stderr
