import java.io.BufferedReader;
import java.io.IOException;
import java.io.InputStreamReader;
import java.util.ArrayList;
import java.util.List;
import java.util.zip.DataFormatException;
import java.util.zip.Deflater;
import java.util.zip.Inflater;

/** Opens a thousand documents for each line of input, and never ends their Inflaters. */
public final class Archive {
    static final class Document {
        final Inflater inflater = new Inflater();
        final String format = new String(new char[] {'z', 'l', 'i', 'b'});
        Integer number;
        Long bytesRead;
    }

    static final List<Document> OPEN = new ArrayList<>();

    private Archive() {}

    static byte[] packed() {
        Deflater deflater = new Deflater();
        deflater.setInput(new byte[100_000]);
        deflater.finish();
        byte[] packed = new byte[1000];
        deflater.deflate(packed);
        deflater.end();
        return packed;
    }

    static void open(byte[] packed) throws DataFormatException {
        Document document = new Document();
        document.inflater.setInput(packed);
        document.number = OPEN.size();
        document.bytesRead = (long) document.inflater.inflate(new byte[4096]);
        OPEN.add(document);
    }

    public static void main(String[] arguments) throws DataFormatException, IOException {
        BufferedReader input = new BufferedReader(new InputStreamReader(System.in));
        do {
            for (int i = 0; i < 1000; i++) {
                open(packed());
            }
            System.out.println("ready");
        } while (input.readLine() != null);
        System.out.println("ok");
    }
}
