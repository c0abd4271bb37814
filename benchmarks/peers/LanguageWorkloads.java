import java.util.Arrays;

/** The workloads of language_workloads.hpp on a JVM. */
final class LanguageWorkloads {
    static final class Box { long value; }

    private final Workloads mutator;

    LanguageWorkloads(Workloads mutator) {
        this.mutator = mutator;
    }

    Object withLeaf(Object node, int depth, int key, long value) {
        if (depth == 0) {
            long[] leaf = new long[13];
            leaf[0] = value;
            return leaf;
        }
        Object[] old = (Object[]) node;
        Object child = withLeaf(old == null ? null : old[key & 15], depth - 1, key >> 4, value);
        Object[] copy = old == null ? new Object[16] : old.clone();
        copy[key & 15] = child;
        return copy;
    }
    long persistent() {
        long sum = 0;
        Object[] versions = new Object[4096];
        Object root = null;
        for (int key = 0; key < 1 << 20; key++) root = withLeaf(root, 5, key, key);
        mutator.start();
        for (int i = 0; i < 2_500_000 * mutator.scale; i++) {
            Object node = versions[i % 4096] = root = withLeaf(root, 5, mutator.below(1 << 20), i);
            for (int key = mutator.below(1 << 20), d = 0; d < 5; d++, key >>= 4)
                node = ((Object[]) node)[key & 15];
            sum += ((long[]) node)[0];
            if (i % 16 == 0)
                mutator.tick();
        }
        mutator.tick();
        return sum;
    }

    long replaceVector(Box[][] table, int slot) {
        int length = 1 + mutator.below(64_000);
        Box[] items = new Box[4];
        for (int i = 0; i < length; i++) {
            if (i == items.length)
                items = Arrays.copyOf(items, 2 * i);
            Box box = new Box();
            box.value = i + length;
            items[i] = box;
            if (i % 256 == 0)
                mutator.tick();
        }
        long first = table[slot] == null ? 0 : table[slot][0].value;
        table[slot] = items;
        return first;
    }
    long vectors() {
        long sum = 0;
        Box[][] table = new Box[160 * mutator.scale][];
        for (int i = 0; i < table.length; i++) sum += replaceVector(table, i);
        mutator.start();
        for (int i = 0; i < 2500 * mutator.scale; i++)
            sum += replaceVector(table, mutator.below(table.length));
        mutator.tick();
        return sum;
    }

    long script() {
        long sum = 0;
        Object[] table = new Object[16_384];
        mutator.start();
        for (int i = 0; i < 12_000_000 * mutator.scale; i++) {
            sum += Workloads.temporaries(i, 20);
            if (i % 16 == 0) {
                Object tree = mutator.buildTree(3);
                table[mutator.below(16_384)] = tree;
                mutator.tick();
            }
        }
        mutator.tick();
        return sum;
    }
}
