"""The collectors and workloads that can be compared."""

from itertools import product

LIVE_MIB = {"trees": 160, "splay": 160, "ring": 160, "cache": 160, "graph": 160,
            "persistent": 160, "vectors": 160, "script": 8,
            "mark-tree": 400, "mark-graph": 400, "weak": 160, "fragment": 64}
REFERENCE_WORKLOADS = ["trees", "splay", "ring", "cache", "graph",
                       "persistent", "vectors", "script"]

AXES = [("card", "tams"), ("finger", "queue"), ("sweep", "paused", "concurrent")]
COMBINATIONS = ["-".join(choice) for choice in product(*AXES)]
PRESETS = {"mark-region": "card-queue-sweep", "g1": "card-queue-paused",
           "shenandoah": "tams-queue-concurrent"}

JVM_FLAGS = {
    "jvm-parallel": ["-XX:+UseParallelGC"],
    "jvm-g1": ["-XX:+UseG1GC"],
    "jvm-shenandoah": ["-XX:+UseShenandoahGC"],
    "jvm-genshen": ["-XX:+UseShenandoahGC", "-XX:ShenandoahGCMode=generational"],
    "jvm-zgc": ["-XX:+UseZGC"],
}
PEERS = ["boehm", *JVM_FLAGS]
PEER_OF = {"mark-region": "boehm", "g1": "jvm-g1", "shenandoah": "jvm-shenandoah"}
