import json
import os
import shutil
import signal
import subprocess
import tempfile
from pathlib import Path

import pytest
from support import IS_ROOT, ORDINARY_UID, SOURCE_ROOT, TIERS, Proctor, run_script

BUILD_DIRECTORY = Path(os.environ.get("PROCTOR_BUILD", SOURCE_ROOT / "build"))
HOST_PROGRAMS = ["proctor", "proctor-grading", "proctor-repl", "proctor-service"]

# Background jobs and nohup ignore these signals, and every child process would inherit that.
DEFAULT_HANDLERS = {signal.SIGINT: signal.default_int_handler, signal.SIGHUP: signal.SIG_DFL}
for signal_number, handler in DEFAULT_HANDLERS.items():
    if signal.getsignal(signal_number) == signal.SIG_IGN:
        signal.signal(signal_number, handler)


def create_temp_directory(mode):
    directory = Path(tempfile.mkdtemp(prefix="proctor-test-"))
    directory.chmod(mode)
    return directory


@pytest.fixture(scope="session")
def bin_directory():
    """Yields a copy of the programs, because an unprivileged user may be unable to read the build."""
    os.umask(0o022)
    directory = create_temp_directory(0o755)
    for program in [
        *BUILD_DIRECTORY.glob("proctor-zygote*"),
        BUILD_DIRECTORY / "tests/outer-sandbox",
    ]:
        shutil.copy(program, directory)
    for program in HOST_PROGRAMS:
        shutil.copy(
            Path(os.environ.get("PROCTOR_HOST_BUILD", BUILD_DIRECTORY)) / program, directory
        )
    shutil.copytree(SOURCE_ROOT / "policy", directory / "policy")
    yield directory
    shutil.rmtree(directory)


@pytest.fixture(scope="session")
def isolation_features(bin_directory):
    """Returns the names of the features that `proctor doctor` finds on this machine."""
    doctor = subprocess.run(
        [bin_directory / "proctor", "doctor", "--json"], capture_output=True, check=False
    )
    return {layer["name"] for layer in json.loads(doctor.stdout)["layers"] if layer["on"]}


@pytest.fixture
def proctor(bin_directory, isolation_features):
    scratch_directory = create_temp_directory(0o777)
    tier = "both" if "user namespaces" in isolation_features else "landlock"
    yield Proctor(bin_directory, scratch_directory, tier)
    shutil.rmtree(scratch_directory)


@pytest.fixture(params=[(tier, user) for tier in TIERS for user in ("root", "user")], ids="-".join)
def confined_proctor(request, proctor, isolation_features):
    """Returns `proctor` in each isolation mode, as root and as an unprivileged user."""
    tier, user = request.param
    required = {"both": {"Landlock", "user namespaces"}, "namespaces": {"user namespaces"}}
    if missing := required.get(tier, {"Landlock"}) - isolation_features:
        pytest.skip(f"this machine lacks {' and '.join(sorted(missing))}")
    if user == "root" and not IS_ROOT:
        pytest.skip("the tests are not running as root")
    proctor.tier = tier
    proctor.uid = ORDINARY_UID if user == "user" and IS_ROOT else None
    return proctor


@pytest.fixture
def namespaced_proctor(proctor):
    if not proctor.has_namespaces:
        pytest.skip("this machine lacks user namespaces")
    return proctor


@pytest.fixture
def services(proctor):
    from services import Services

    with Services(proctor) as started_services:
        yield started_services


@pytest.fixture
def server(services):
    return services.start_server()


@pytest.fixture(params=["local", "remote"])
def run_client_script(request, proctor, services):
    """Returns a function that runs a script with the Python package, locally or over HTTP."""
    if request.param == "local":
        return lambda script: run_script(proctor, script)
    server = services.start_server("--token-file", proctor.write("tokens", "t"), token="t")
    return lambda script: run_script(
        proctor, script, PROCTOR_URL=f"{server.url}/", PROCTOR_TOKEN="t"
    )
