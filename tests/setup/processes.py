import psutil
from rig import until


def all_gone(processes):
    return until(lambda: not any(map(is_alive, processes)))


def is_alive(process):
    try:
        return process.status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False
