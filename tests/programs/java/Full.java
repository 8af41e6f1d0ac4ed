import java.io.IOException;

/** Fills its heap to the last byte, and then allocates nothing. */
public final class Full {
    static Object[] chain;

    private Full() {}

    public static void main(String[] arguments) throws IOException {
        byte[] ready = "ready\n".getBytes("US-ASCII");
        System.out.write(ready, 0, 0);
        System.in.available();
        for (int length = 10_000; length > 0;) {
            try {
                Object[] link = new Object[length];
                link[0] = chain;
                chain = link;
            } catch (OutOfMemoryError full) {
                length /= 10;
            }
        }
        System.out.write(ready, 0, ready.length);
        System.in.read();
    }
}
