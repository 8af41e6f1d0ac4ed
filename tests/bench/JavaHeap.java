import java.io.BufferedReader;
import java.io.IOException;
import java.io.InputStreamReader;
import java.util.HashMap;
import java.util.Map;
import java.util.concurrent.atomic.AtomicLong;
import java.util.concurrent.locks.LockSupport;

/**
 * A heap of about as many objects as the argument says. Each line of input is answered with the milliseconds
 * that Java threads stood still since the last one, and the milliseconds that a full collection takes now.
 */
public final class JavaHeap {
    static final class Order {
        String customer;
        Order related;
        long cents;
    }

    static final Map<Long, Order> ORDERS = new HashMap<>();
    static final AtomicLong STALLED = new AtomicLong();

    private JavaHeap() {}

    static void watchClock() {
        for (long last = System.nanoTime();;) {
            LockSupport.parkNanos(1_000_000);
            long now = System.nanoTime();
            if (now - last > 20_000_000) {
                STALLED.addAndGet(now - last);
            }
            last = now;
        }
    }

    public static void main(String[] arguments) throws IOException, InterruptedException {
        for (long i = 0; i < Long.parseLong(arguments[0]) / 5; i++) {
            Order order = new Order();
            order.customer = "customer " + i;
            order.related = ORDERS.get(i / 2);
            order.cents = i;
            ORDERS.put(i, order);
        }
        Thread watcher = new Thread(JavaHeap::watchClock);
        watcher.setDaemon(true);
        watcher.start();
        BufferedReader input = new BufferedReader(new InputStreamReader(System.in));
        System.out.println("ready");
        while (input.readLine() != null) {
            long stalled = STALLED.get();
            long start = System.nanoTime();
            System.gc();
            long collection = System.nanoTime() - start;
            Thread.sleep(100);
            STALLED.set(0);
            System.out.println(stalled / 1_000_000 + " " + collection / 1_000_000);
        }
    }
}
