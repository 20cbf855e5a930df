import java.nio.channels.FileChannel;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.StandardOpenOption;

/** Locks and maps a file, then starts a second JVM that looks at both. */
public class Main {
    public static void main(String[] arguments) throws Exception {
        Path data = Path.of("data");
        FileChannel channel = FileChannel.open(data, StandardOpenOption.READ, StandardOpenOption.WRITE);

        System.out.println("locked: " + (channel.tryLock() != null));
        if (arguments.length > 0) {
            System.out.println("content: " + Files.readString(data));
            return;
        }
        channel.map(FileChannel.MapMode.READ_WRITE, 0, 6).put("mapped".getBytes());
        String java = ProcessHandle.current().info().command().get();
        System.out.println(new ProcessBuilder(java, "Main", "child").inheritIO().start().waitFor());
        System.out.println(data.toRealPath() + " " + (Files.getFileStore(data).getUsableSpace() > 0));
        System.out.println(Files.deleteIfExists(Files.createTempFile("scratch", null)));
    }
}
