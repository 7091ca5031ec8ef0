/** The JVM finds null pointers and full stacks by SIGSEGV, which the runtime has also claimed. */
public class Traps {
    static native void launch();

    static int length(int[] array) { return array.length; }

    static int descend(int depth) { return descend(depth + 1) + 1; }

    static void trap() {
        int[] array = {1};
        int caught = 0;
        launch();
        for (int i = 1; i <= 300_000; i++) {
            try { length(i % 100_000 == 0 ? null : array); } catch (NullPointerException e) { caught++; }
        }
        for (int i = 0; i < 3; i++) {
            try { descend(0); } catch (StackOverflowError e) { caught++; }
        }
        launch();
        System.out.println(caught);
    }

    public static void main(String[] arguments) throws InterruptedException {
        System.load(arguments[0]);
        trap();
        Thread other = new Thread(Traps::trap);
        other.start();
        other.join();
    }
}
