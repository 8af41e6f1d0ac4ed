import java.io.IOException;
import java.util.zip.Deflater;

/** Threads that make and end native blocks, hold JNI critical regions, and start more threads. */
public final class Busy {
    static volatile boolean done;

    private Busy() {}

    static void deflate() {
        Deflater deflater = new Deflater();
        deflater.setInput(new byte[20_000]);
        deflater.finish();
        deflater.deflate(new byte[1000]);
        deflater.end();
    }

    static void startAndJoin() {
        Thread thread = new Thread(Busy::deflate);
        thread.start();
        try {
            thread.join();
        } catch (InterruptedException error) {
            System.exit(1);
        }
    }

    public static void main(String[] arguments) throws IOException {
        for (Runnable work : new Runnable[] {Busy::deflate, Busy::deflate, Busy::startAndJoin}) {
            Runnable loop = () -> {
                while (!done) {
                    work.run();
                }
            };
            new Thread(loop).start();
        }
        System.out.println("ready");
        System.in.readAllBytes();
        done = true;
        System.out.println("ok");
    }
}
