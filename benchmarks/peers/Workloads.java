import java.lang.ref.WeakReference;
import java.util.Arrays;
import java.util.Locale;
import java.util.StringJoiner;

/** The workloads of workloads.hpp on a JVM, with the classes a Java programmer would write. */
public final class Workloads {
    static final class Tree { Tree left, right; }
    static final class Node {
        Node left, right;
        Tree payload;
        long key;
        Node child(int side) {
            return side == 0 ? left : right;
        }
        void child(int side, Node node) {
            if (side == 0)
                left = node;
            else
                right = node;
        }
    }
    static final class Cell {
        Cell next;
        long value;
    }
    static final class Entry {
        Entry next;
        long[] value;
        long key;
    }
    static final class Label { long first, second; }
    static class Vertex {
        Vertex a, b, c, d;
        long id;
        final Vertex edge(int i) {
            return i < 2 ? (i == 0 ? a : b) : (i == 2 ? c : d);
        }
        final void edge(int i, Vertex v) {
            if (i == 0)
                a = v;
            else if (i == 1)
                b = v;
            else if (i == 2)
                c = v;
            else
                d = v;
        }
    }
    static final class Labelled extends Vertex { Label label; }

    final int scale;
    private final long seed;
    private long state, begin, last, maxStall, stalled, ticks, checksum, cleared;
    private long[] listed = new long[256];  // when each stall began, and its length
    private int listedLength;

    Workloads(int scale, long seed) {
        this.scale = scale;
        this.seed = seed;
        this.state = seed;
    }

    long next() {
        long z = state += 0x9e3779b97f4a7c15L;
        z = (z ^ (z >>> 30)) * 0xbf58476d1ce4e5b9L;
        z = (z ^ (z >>> 27)) * 0x94d049bb133111ebL;
        return z ^ (z >>> 31);
    }
    int below(long bound) {
        return (int) (((next() >>> 32) * bound) >>> 32);
    }

    void start() {
        maxStall = stalled = ticks = listedLength = 0;
        begin = last = System.nanoTime();
    }
    void tick() {
        long now = System.nanoTime(), gap = now - last;
        if (gap > 100_000)
            list(gap);
        last = now;
        ticks++;
        maxStall = Math.max(maxStall, gap);
        if (gap > 1_000_000)
            stalled += gap;
    }
    void list(long gap) {
        if (listedLength == listed.length)
            listed = Arrays.copyOf(listed, 2 * listedLength);
        listed[listedLength++] = last - begin;
        listed[listedLength++] = gap;
    }
    String stallsAsJson() {
        StringJoiner stalls = new StringJoiner(", ", "[", "]");
        for (int i = 0; i < listedLength; i += 2)
            stalls.add("[" + listed[i] / 1e6 + ", " + listed[i + 1] / 1e6 + "]");
        return "{\"wall_ms\": " + (last - begin) / 1e6 + ", \"ticks\": " + ticks + ", \"stalls\": " + stalls + "}";
    }

    Tree buildTree(int depth) {
        if (depth == 0)
            return new Tree();
        if (depth == 8)
            tick();
        Tree left = buildTree(depth - 1), right = buildTree(depth - 1), node = new Tree();
        node.left = left;
        node.right = right;
        return node;
    }
    long countTree(Tree node, int depth) {
        if (depth == 8)
            tick();
        return node.left == null
            ? 1
            : 1 + countTree(node.left, depth - 1) + countTree(node.right, depth - 1);
    }
    Tree[] forest(int depth) {
        Tree[] kept = new Tree[scale];
        for (int i = 0; i < scale; i++) kept[i] = buildTree(depth);
        return kept;
    }
    long countUntimed(Tree[] kept) {
        long sum = 0;
        for (Tree tree : kept) sum += countTree(tree, -1);
        return sum;
    }

    long trees() {
        Tree[] kept = forest(21);
        start();
        long sum = 0;
        for (int depth = 4; depth <= 20; depth += 4) {
            for (long i = 0; i < (long) scale << (25 - depth); i++) {
                sum += countTree(buildTree(depth), depth);
                if (i % 16 == 0)
                    tick();
            }
        }
        tick();
        return sum + countUntimed(kept);
    }

    static Node splayTo(Node node, Node scratch, long key) {
        Node tail0 = scratch, tail1 = scratch;
        scratch.left = scratch.right = null;
        while (node.key != key) {
            int side = key > node.key ? 1 : 0;
            Node child = node.child(side);
            if (child == null)
                break;
            if (child.key != key && (key > child.key ? 1 : 0) == side) {
                node.child(side, child.child(1 - side));
                child.child(1 - side, node);
                node = child;
                child = node.child(side);
                if (child == null)
                    break;
            }
            if (side == 0) {
                tail0.left = node;
                tail0 = node;
            } else {
                tail1.right = node;
                tail1 = node;
            }
            node = child;
        }
        tail1.right = node.left;
        tail0.left = node.right;
        node.left = scratch.right;
        node.right = scratch.left;
        return node;
    }
    Node insert(Node root, Node scratch) {
        long key = (next() >>> 2) + 1;
        Tree payload = buildTree(5);
        Node node = new Node();
        node.key = key;
        node.payload = payload;
        Node top = splayTo(root, scratch, key);
        int side = key > top.key ? 1 : 0;
        node.child(1 - side, top);
        node.child(side, top.child(side));
        top.child(side, null);
        return node;
    }
    long splay() {
        Node scratch = new Node(), root = new Node();
        for (int i = 0; i < 100_000 * scale; i++) root = insert(root, scratch);
        start();
        long sum = 0;
        for (int i = 0; i < 1_500_000 * scale; i++) {
            root = insert(root, scratch);
            Node victim = splayTo(root, scratch, (next() >>> 2) + 1);
            sum += victim.key + (victim.payload != null ? 1 : 0);
            root = victim.right;
            if (victim.left != null) {
                Node left = splayTo(victim.left, scratch, Long.MAX_VALUE);
                left.right = root;
                root = left;
            }
            if (i % 4 == 0)
                tick();
        }
        tick();
        return sum;
    }

    static long push(long[][] window, long id) {
        long[] message = new long[128];
        for (int i = 0; i < 128; i++) message[i] = id + i;
        int slot = (int) (id % window.length);
        long[] old = window[slot];
        window[slot] = message;
        return old == null ? 0 : old[127];
    }
    long ring() {
        long[][] window = new long[160_000 * scale][];
        long id = seed, sum = 0;
        for (int i = 0; i < window.length; i++) sum += push(window, id++);
        start();
        for (int i = 0; i < 6_000_000 * scale; i++) {
            sum += push(window, id++);
            if (i % 32 == 0)
                tick();
        }
        tick();
        return sum;
    }

    static long temporaries(long value, int cells) {
        Cell list = null;
        for (int i = 0; i < cells; i++) {
            Cell cell = new Cell();
            cell.value = value + i;
            cell.next = list;
            list = cell;
        }
        long sum = 0;
        for (Cell cell = list; cell != null; cell = cell.next) sum += cell.value;
        return sum;
    }

    static Entry find(Entry[] table, int key) {
        Entry entry = table[key % table.length];
        while (entry.key != key) entry = entry.next;
        return entry;
    }
    void put(Entry[] table, int key) {
        long[] value = new long[4 + below(13)];
        for (int i = 0; i < value.length; i++) value[i] = key + value.length;
        find(table, key).value = value;
    }
    long cache() {
        int keys = 1_250_000 * scale;
        Entry[] table = new Entry[1_000_003 * scale];
        for (int key = 0; key < keys; key++) {
            Entry entry = new Entry();
            entry.key = key;
            entry.next = table[key % table.length];
            table[key % table.length] = entry;
            put(table, key);
        }
        start();
        long sum = 0;
        for (int i = 0; i < 12_000_000 * scale; i++) {
            int key = below(i % 4 == 0 ? keys : keys / 100);
            if (below(5) == 0)
                put(table, key);
            sum += temporaries(find(table, key).value[3], 16);
            if (i % 32 == 0)
                tick();
        }
        tick();
        return sum;
    }

    Vertex[] buildGraph(int nodes, boolean labelled) {
        Vertex[] index = new Vertex[nodes];
        for (int i = 0; i < nodes; i++) {
            index[i] = labelled ? new Labelled() : new Vertex();
            index[i].id = i;
        }
        for (Vertex node : index)
            for (int edge = 0; edge < 4; edge++) node.edge(edge, index[below(nodes)]);
        return index;
    }
    long graph() {
        Vertex[] index = buildGraph(1_800_000 * scale, true);
        start();
        long sum = 0;
        for (int i = 0; i < 5_000_000 * scale; i++) {
            Label label = new Label();
            label.first = i;
            Labelled node = (Labelled) index[below(index.length)];
            Vertex other = index[below(index.length)];
            if (node.label != null)
                sum += node.label.first;
            node.label = label;
            int edge = below(4);
            sum += node.edge(edge).id;
            node.edge(edge, other);
            sum += temporaries(i, 24);
            if (i % 16 == 0)
                tick();
        }
        tick();
        return sum;
    }

    void collectFiveTimes() {
        System.gc();
        System.gc();
        start();
        for (int i = 0; i < 5; i++) {
            System.gc();
            tick();
        }
    }
    long markTree() {
        Tree[] kept = forest(23);
        collectFiveTimes();
        return countUntimed(kept);
    }
    Vertex rootOfGraph() {
        return buildGraph(8_000_000 * scale, false)[0];
    }
    long markGraph() {
        Vertex node = rootOfGraph();
        collectFiveTimes();
        long sum = 0;
        for (int i = 0; i < 1_000_000; i++) {
            node = node.edge(below(4));
            sum += node.id;
        }
        return sum;
    }

    static void insert(WeakReference<long[]>[] cache, long[][] strong, int slot, long id) {
        long[] value = new long[8];
        for (int i = 0; i < 8; i++) value[i] = id + i;
        cache[slot] = new WeakReference<>(value);
        if (slot % 2 == 0)
            strong[slot / 2] = value;
    }
    @SuppressWarnings("unchecked")
    long weak() {
        WeakReference<long[]>[] cache = new WeakReference[2_000_000 * scale];
        long[][] strong = new long[cache.length / 2][];
        for (int slot = 0; slot < cache.length; slot++) insert(cache, strong, slot, slot);
        start();
        long sum = 0;
        for (int i = 0; i < 20_000_000 * scale; i++) {
            int slot = below(cache.length);
            long[] old = cache[slot].get();
            if (old == null)
                cleared++;
            else if (slot % 2 == 0)
                sum += old[7];
            insert(cache, strong, slot, i);
            if (i % 32 == 0)
                tick();
        }
        tick();
        return sum;
    }

    void run(String workload) {
        checksum = switch (workload) {
            case "trees" -> trees();
            case "splay" -> splay();
            case "ring" -> ring();
            case "cache" -> cache();
            case "graph" -> graph();
            case "persistent" -> new LanguageWorkloads(this).persistent();
            case "vectors" -> new LanguageWorkloads(this).vectors();
            case "script" -> new LanguageWorkloads(this).script();
            case "mark-tree" -> markTree();
            case "mark-graph" -> markGraph();
            case "weak" -> weak();
            default -> throw new IllegalArgumentException("unknown workload " + workload);
        };
    }

    /** Takes WORKLOAD MUTATORS SCALE SEED; the heap size is the JVM's -Xmx. */
    public static void main(String[] args) throws InterruptedException {
        Thread.setDefaultUncaughtExceptionHandler((thread, error) -> Runtime.getRuntime().halt(3));
        Workloads[] mutators = new Workloads[Integer.parseInt(args[1])];
        Thread[] threads = new Thread[mutators.length];
        for (int i = 0; i < mutators.length; i++) {
            Workloads mutator = mutators[i] = new Workloads(Integer.parseInt(args[2]), Long.parseLong(args[3]) + i);
            threads[i] = new Thread(() -> mutator.run(args[0]));
            threads[i].start();
        }
        long checksum = 0, wall = 0, maxStall = 0, stalled = 0, cleared = 0;
        StringJoiner each = new StringJoiner(", ", "[", "]");
        for (Thread thread : threads)
            thread.join();
        for (int i = 0; i < mutators.length; i++) {
            each.add(mutators[i].stallsAsJson());
            checksum += mutators[i].checksum;
            cleared += mutators[i].cleared;
            wall = Math.max(wall, mutators[i].last - mutators[i].begin);
            maxStall = Math.max(maxStall, mutators[i].maxStall);
            stalled = Math.max(stalled, mutators[i].stalled);
        }
        System.out.printf(Locale.ROOT,
                "{\"checksum\": \"%016x\", \"wall_ms\": %.1f, \"max_stall_ms\": %.3f, \"stalled_ms\": %.1f, \"cleared\": %d, "
                        + "\"mutators\": %s}%n",
                checksum, wall / 1e6, maxStall / 1e6, stalled / 1e6, cleared, each);
    }
}
