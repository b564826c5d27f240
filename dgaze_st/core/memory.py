"""How much memory this process may use."""

from pathlib import Path

import psutil

_CONTROL_GROUPS = Path("/sys/fs/cgroup")


def memory_limit_bytes() -> int:
    """The machine's memory, or less under a container's, a batch job's or `ulimit`'s cap."""
    limits = [psutil.virtual_memory().total]
    if psutil.LINUX:
        limits += [psutil.Process().rlimit(kind)[0] for kind in (psutil.RLIMIT_AS, psutil.RLIMIT_DATA)]
        group = Path(Path("/proc/self/cgroup").read_text(encoding="utf-8").strip().rpartition(":")[2].lstrip("/"))
        caps = (_CONTROL_GROUPS / each / "memory.max" for each in (group, *group.parents))
        limits += [int(text) for path in caps if path.is_file() and (text := path.read_bytes().strip()).isdigit()]
    return min(limit for limit in limits if limit > 0)
