"""The job keeps a small /dev/shm, as in a container, to itself."""

import subprocess

import pytest

# Each test has a mount namespace of its own. Its folder and the build may lie under /tmp, so they
# are mounted again after /tmp is replaced.
CONTAINER = """
set -e
size=$1 tmp=$2 build=$3 here=$PWD
shift 3
mkdir -p mounts
mount -t tmpfs none mounts
cd mounts
mkdir lower upper work tmp
for kept in "$here" "$build"; do
    case $kept in /tmp/*) mkdir -p "lower${kept#/tmp}";; esac
done
mount -t overlay none -o lowerdir=lower,upperdir=upper,workdir=work tmp
mount -o remount,bind,"$tmp" tmp
for kept in "$here" "$build"; do
    case $kept in /tmp/*) mount --bind "$kept" "tmp${kept#/tmp}";; esac
done
mount --rbind tmp /tmp
mount -t tmpfs -o size="$size" none /dev/shm
cd "$here"
exec "$@"
"""
USED_KIB = "df -k --output=used /dev/shm | tail -1"


@pytest.fixture
def container(monitor):
    """Returns the words that start a command with such a /dev/shm, and /tmp on overlayfs."""

    def words(shm="64m", tmp="rw"):
        return ["unshare", "-rm", "sh", "-c", CONTAINER, "sh", shm, tmp, str(monitor.build_dir)]

    trial = subprocess.run([*words(), "true"], cwd=monitor.folder, capture_output=True, check=False)
    if trial.returncode != 0:
        pytest.skip(f"cannot mount in a user namespace: {trial.stderr!r}")
    monitor.env["TMPDIR"] = "/dev/shm"
    monitor.use_cuda()
    return words


def test_messages_arrive_without_any_of_a_small_shm(monitor, container):
    result = monitor.run("sh", "-c", f"gpu_monitor mark hello; {USED_KIB}", before=container())
    assert int(result.stdout) == 0
    assert monitor.messages() == ["hello"]


def test_a_program_built_with_release_1_0_finds_the_moved_channel(monitor, container):
    client = monitor.built("tests/release_1_0_client")
    monitor.run(client)
    expected = monitor.messages()
    assert expected
    monitor.run(client, before=container())
    assert monitor.messages() == expected


def test_a_process_is_traced_to_its_end_on_overlayfs(monitor, container):
    # The recorder has looked at the process by the time that the second kernel is launched.
    script = f'"$0" kernel:k:1:10:0 sync sleep:1500 kernel:k:2:10:0 sync; {USED_KIB}'
    client = monitor.built("tests/cuda_client")
    result = monitor.run("--trace", "sh", "-c", script, client, before=container())
    assert int(result.stdout) == 0
    assert [kernel["count"] for kernel in monitor.report()["trace"]["kernels"]] == [3]


def test_with_nowhere_else_the_channel_is_small_and_nothing_is_traced(monitor, container):
    script = f"gpu_monitor mark hello; {USED_KIB}"
    result = monitor.run("--trace", "sh", "-c", script, before=container(tmp="ro"))
    assert 0 < int(result.stdout) < 600
    assert monitor.messages() == ["hello"]
    assert "--trace is left out: /dev/shm is too small" in result.stderr


@pytest.mark.parametrize(
    ("size", "flags", "parent"),
    [("2g", [], "/dev/shm/"), ("2g", ["--trace"], "/tmp/"), ("8g", ["--trace"], "/dev/shm/")],
)
def test_a_roomy_shm_is_used(monitor, container, size, flags, parent):
    result = monitor.run(*flags, "printenv", "GPU_MONITOR_CHANNEL_1", before=container(shm=size))
    assert result.stdout.startswith(parent)
