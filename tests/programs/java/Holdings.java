import java.io.BufferedReader;
import java.io.IOException;
import java.io.InputStreamReader;
import java.lang.ref.Cleaner;
import java.lang.ref.SoftReference;
import java.lang.ref.WeakReference;
import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;

/** One static field for each way to hold memory. Each line of input adds ten orders. */
public final class Holdings {
    interface Named {
        String DEFAULT = "none";
        byte[] OF_INTERFACE = new byte[1000];
    }

    interface Priced extends Named {
        int CENTS = 100;
    }

    static class Item implements Named {
        static Object unused;
        byte flag;
        Object first;
        long stamp;
    }

    static final class Order extends Item implements Priced {
        short kind;
        Object second;
        Boolean paid;
        Integer count;
        Double price;
    }

    /** What an Order would be without boxes. */
    static final class FlatOrder extends Item {
        short kind;
        Object second;
        boolean paid;
        int count;
        double price;
    }

    static final class Empty {}

    /** Its cleaner's action refers to the same state. */
    static final class Wrapper {
        final byte[] state = new byte[5000];

        Wrapper() {
            byte[] captured = state;
            CLEANER.register(this, () -> captured[0]++);
        }
    }

    static final Cleaner CLEANER = Cleaner.create();
    static final List<Order> ORDERS = new ArrayList<>(2000);
    static Order[] boxed = new Order[1000];
    static FlatOrder[] flat = new FlatOrder[1000];
    static Order named = new Order();
    static Object empty = new Object();
    static Object references = new Object[36];
    static Object bytes = new byte[36];
    static String text = "x".repeat(36);
    static Empty[] empties = new Empty[1000];
    static String[] equal = new String[500];
    static Map<Integer, Long> map = new HashMap<>();
    static byte[] strong = new byte[20_000];
    static WeakReference<byte[]> weak = new WeakReference<>(strong);
    static SoftReference<byte[]> soft = new SoftReference<>(new byte[30_000]);
    static SoftReference<Object> softHolder = new SoftReference<>(new Object[] {strong});
    static ByteBuffer direct = ByteBuffer.allocateDirect(3_000_000);
    static ByteBuffer otherDirect = ByteBuffer.allocateDirect(4_000_000);
    static Wrapper wrapper = new Wrapper();

    private Holdings() {}

    static void fill() {
        for (int i = 0; i < 1000; i++) {
            empties[i] = new Empty();
            flat[i] = new FlatOrder();
            boxed[i] = new Order();
            boxed[i].paid = true;
            boxed[i].count = i;
            boxed[i].price = (double) i;
            equal[i / 2] = "y".repeat(36);
            map.put(i, i * 1000L);
        }
        named.first = new int[100];
        named.second = new long[100];
        Named.OF_INTERFACE[0] = 1;
        ByteBuffer.allocateDirect(5_000_000);
    }

    public static void main(String[] arguments) throws IOException {
        fill();
        short[] local = new short[12_345];
        BufferedReader input = new BufferedReader(new InputStreamReader(System.in));
        System.out.println("ready");
        while (input.readLine() != null) {
            for (int i = 0; i < 10; i++) {
                ORDERS.add(new Order());
            }
            System.gc();
            System.out.println("added");
        }
        System.out.println(local.length > 0 ? "ok" : "");
    }
}
