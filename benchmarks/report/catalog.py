"""The collectors and workloads that can be compared."""

from itertools import product
from typing import NamedTuple

LIVE_MIB = {"trees": 160, "splay": 160, "ring": 160, "cache": 160, "graph": 160,
            "persistent": 160, "vectors": 160, "script": 8,
            "mark-tree": 400, "mark-graph": 400, "weak": 160, "fragment": 64,
            "hot-cards": 160,
            "phases": 160, "queue": 160, "mesh": 160, "buffers": 160, "stack": 8}
# No peer runs these.
OUR_WORKLOADS = ["fragment", "hot-cards", "phases", "queue", "mesh", "buffers", "stack"]
REFERENCE_WORKLOADS = ["trees", "splay", "ring", "cache", "graph",
                       "persistent", "vectors", "script"]

AXES = [("card", "tams"), ("finger", "queue"), ("sweep", "paused", "concurrent")]
COMBINATIONS = ["-".join(choice) for choice in product(*AXES)]
PRESETS = {"mark-region": "card-queue-sweep", "g1": "card-queue-paused",
           "shenandoah": "tams-queue-concurrent"}


class Experiment(NamedTuple):
    policies: str
    against: str  # a preset


NEVER_COLLECT = "never-collect"
CARDS = "CardLiveness<>, QueueTraversal<>"
TAMS = "TamsLiveness<>, QueueTraversal<>"
EXPERIMENTS = {
    NEVER_COLLECT: Experiment(f"{TAMS}, example::NeverCollect", "mark-region"),
    "semispace": Experiment(f"{TAMS}, example::Semispace<>", "mark-region"),
    "byte-marks": Experiment(f"{CARDS}, Sweep<>, example::WithByteMarks<>", "mark-region"),
    "fifo-queues": Experiment(f"{CARDS}, Sweep<>, example::WithFifoQueues<>", "mark-region"),
    "blocks": Experiment("CardLiveness<>, example::BlockTraversal<>, Sweep<>", "mark-region"),
    "every-128m": Experiment(f"{CARDS}, Sweep<>, example::CollectingEvery<134217728>",
                             "mark-region"),
    "fingers": Experiment("CardLiveness<>, FingerTraversal<>, Sweep<>", "mark-region"),
    "queued": Experiment(f"{CARDS}, PausedEvacuation<QueuedRefinement<0>>", "g1"),
    "queued-hot": Experiment(f"{CARDS}, PausedEvacuation<QueuedRefinement<>>", "g1"),
}

JVM_FLAGS = {
    "jvm-parallel": ["-XX:+UseParallelGC"],
    "jvm-g1": ["-XX:+UseG1GC"],
    "jvm-shenandoah": ["-XX:+UseShenandoahGC"],
    "jvm-genshen": ["-XX:+UseShenandoahGC", "-XX:ShenandoahGCMode=generational"],
    "jvm-zgc": ["-XX:+UseZGC"],
}
PEERS = ["boehm", *JVM_FLAGS]
PEER_OF = {"mark-region": "boehm", "g1": "jvm-g1", "shenandoah": "jvm-shenandoah"}
