"""The V4L2 code on a real kernel driver, under QEMU. docs/cameras.md says what it needs."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

MODULES = """virtio_ring virtio virtio_pci_modern_dev virtio_pci_legacy_dev virtio_pci netfs fscache
9pnet 9pnet_virtio 9p mc videodev rc-core cec v4l2-dv-timings v4l2-tpg videobuf2-common
videobuf2-v4l2 videobuf2-memops videobuf2-vmalloc videobuf2-dma-contig"""
CHECKOUT = Path(__file__).parents[1]

INIT = f"""#!/busybox sh
for module in {" ".join(MODULES.split())}; do /busybox insmod /$module.ko; done
/busybox insmod /vivid.ko node_types=1 num_inputs=1 input_types=0
/busybox mount -t 9p -o trans=virtio,ro,cache=loose,msize=512000 host /host
/busybox mount -t devtmpfs dev /host/dev
/busybox mount -t sysfs sys /host/sys
/busybox mount -t proc proc /host/proc
PYTHONPATH='{CHECKOUT}' /busybox chroot /host '{sys.executable}' '{CHECKOUT}/tests/in_vivid.py'
/busybox poweroff -f
"""


@pytest.mark.slow
@pytest.mark.timeout(600)
def test_v4l2_on_the_vivid_driver(tmp_path):
    kernel = Path(os.environ.get("VIVID_KERNEL", "/"))
    tools = [shutil.which(name) for name in ("qemu-system-x86_64", "busybox", "cpio")]
    modules = {path.stem: path for path in kernel.glob("lib/modules/*/kernel/**/*.ko")}
    if not all(tools) or "vivid" not in modules:
        pytest.skip("needs QEMU, a static busybox, cpio, and a Debian 12 kernel in $VIVID_KERNEL")
    root = tmp_path / "root"
    (root / "host").mkdir(parents=True)
    for file in (tools[1], *(modules[name] for name in [*MODULES.split(), "vivid"])):
        shutil.copy(file, root)
    (root / "init").write_text(INIT)
    (root / "init").chmod(0o755)
    names = "\n".join(path.name for path in root.iterdir()).encode()
    archive = subprocess.check_output(["cpio", "-o", "-Hnewc", "--quiet"], input=names, cwd=root)
    (tmp_path / "initrd").write_bytes(archive)
    share = "local,path=/,mount_tag=host,security_model=none,readonly=on,multidevs=remap"
    command = [
        *(tools[0], "-accel", "tcg", "-cpu", "Nehalem", "-m", "1024", "-nic", "none"),
        *("-nographic", "-no-reboot", "-virtfs", share, "-initrd", tmp_path / "initrd"),
        *("-kernel", next(kernel.glob("boot/vmlinuz*")), "-append", "console=ttyS0 quiet panic=-1"),
    ]
    console = subprocess.check_output(command, stdin=subprocess.DEVNULL, timeout=550)
    assert b"vivid: all is well" in console, console.decode(errors="replace")[-3000:]
