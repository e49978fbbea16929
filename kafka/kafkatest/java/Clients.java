import com.fasterxml.jackson.databind.ObjectMapper;
import com.sun.net.httpserver.HttpServer;
import java.io.ByteArrayOutputStream;
import java.io.PrintStream;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.nio.ByteBuffer;
import java.nio.charset.StandardCharsets;
import java.time.Duration;
import java.util.*;
import java.util.concurrent.*;
import java.util.concurrent.atomic.AtomicReference;
import org.apache.kafka.clients.admin.Admin;
import org.apache.kafka.clients.consumer.KafkaConsumer;
import org.apache.kafka.clients.consumer.KafkaShareConsumer;
import org.apache.kafka.clients.producer.*;
import org.apache.kafka.common.TopicPartition;
import org.apache.kafka.common.compress.Compression;
import org.apache.kafka.common.record.TimestampType;
import org.apache.kafka.common.record.internal.MemoryRecords;
import org.apache.kafka.common.serialization.*;
import org.apache.kafka.common.utils.Exit;
import org.apache.kafka.tools.DumpLogSegments;

/** Kafka's own clients, driven with JSON over loopback so that all tests share one JVM. java.go is the other side. */
public class Clients {
    public record Header(String Key, byte[] Value) {}
    public record Rec(int Partition, long Offset, long Timestamp, byte[] Key, byte[] Value, List<Header> Headers) {}
    public record Load(int Records, int Size, int Partitions) {}
    public record Call(Map<String, Object> Properties, String Producer, String Topic, List<Rec> Records, byte Magic, String Codec, Load Load, List<String> Files, List<String> Command) {}
    interface Action { Object run(Call call) throws Exception; }

    static final ObjectMapper json = new ObjectMapper();
    static final Map<String, KafkaProducer<byte[], byte[]>> producers = new ConcurrentHashMap<>();

    public static void main(String[] args) throws Exception {
        var server = HttpServer.create(new InetSocketAddress(InetAddress.getByName("127.0.0.1"), 0), 100);
        Map<String, Action> actions = new HashMap<>(Map.of(
            "read", Clients::read, "open", Clients::open, "send", Clients::send, "encode", Clients::encode, "fill", Clients::fill, "dump", Clients::dump,
            "begin", call -> { producers.get(call.Producer).beginTransaction(); return null; },
            "commit", call -> { producers.get(call.Producer).commitTransaction(); return null; },
            "abort", call -> { producers.get(call.Producer).abortTransaction(); return null; },
            "close", Clients::close));
        actions.putAll(Map.of("consume", Clients::consume, "produce", Clients::produce, "login", Clients::logIn, "tool", Clients::tool));
        actions.putAll(Map.of("join", Clients::join, "leave", call -> members.remove(call.Producer).call()));
        actions.forEach((name, action) -> server.createContext("/" + name, exchange -> {
            int status = 200;
            byte[] answer;
            try {
                answer = json.writeValueAsBytes(action.run(json.readValue(exchange.getRequestBody(), Call.class)));
            } catch (Throwable failure) {
                status = 500;
                answer = (failure + ", caused by " + failure.getCause()).getBytes(StandardCharsets.UTF_8);
            }
            exchange.sendResponseHeaders(status, answer.length);
            exchange.getResponseBody().write(answer);
            exchange.close();
        }));
        server.setExecutor(Executors.newCachedThreadPool());
        server.start();
        System.out.println("listening on 127.0.0.1:" + server.getAddress().getPort() + ".");
    }

    static List<List<Rec>> read(Call call) {
        call.Properties.putAll(Map.of("isolation.level", "read_committed", "allow.auto.create.topics", "false", "auto.offset.reset", "earliest",
            "fetch.max.wait.ms", "20", "max.poll.records", "10000", "enable.auto.commit", "false", "enable.metrics.push", "false"));
        try (var consumer = new KafkaConsumer<>(call.Properties, new ByteArrayDeserializer(), new ByteArrayDeserializer())) {
            var partitions = consumer.partitionsFor(call.Topic).stream().map(p -> new TopicPartition(p.topic(), p.partition())).toList();
            var read = partitions.stream().<List<Rec>>map(p -> new ArrayList<>()).toList();
            consumer.assign(partitions);
            var ends = consumer.endOffsets(partitions);
            long deadline = System.nanoTime() + Duration.ofMinutes(2).toNanos();
            while (partitions.stream().anyMatch(p -> consumer.position(p) < ends.get(p))) {
                if (System.nanoTime() > deadline) throw new IllegalStateException("the consumer never reached " + ends);
                for (var r : consumer.poll(Duration.ofMillis(50))) {
                    var headers = Arrays.stream(r.headers().toArray()).map(h -> new Header(h.key(), h.value())).toList();
                    read.get(r.partition()).add(new Rec(r.partition(), r.offset(), r.timestamp(), r.key(), r.value(), headers.isEmpty() ? null : headers));
                }
            }
            return read;
        }
    }

    /** Joins a group, reads Load.Records records or else to the end, commits and leaves. */
    static List<Rec> consume(Call call) {
        call.Properties.putAll(Map.of("isolation.level", "read_committed", "allow.auto.create.topics", "false", "auto.offset.reset", "earliest",
            "fetch.max.wait.ms", "20", "max.poll.records", "1", "enable.auto.commit", "false", "enable.metrics.push", "false"));
        try (var consumer = new KafkaConsumer<>(call.Properties, new ByteArrayDeserializer(), new ByteArrayDeserializer())) {
            var ends = consumer.endOffsets(consumer.partitionsFor(call.Topic).stream().map(p -> new TopicPartition(p.topic(), p.partition())).toList());
            var read = new ArrayList<Rec>();
            consumer.subscribe(List.of(call.Topic));
            long deadline = System.nanoTime() + Duration.ofMinutes(2).toNanos();
            while (read.size() < call.Load.Records && (consumer.assignment().isEmpty() || ends.keySet().stream().anyMatch(p -> consumer.position(p) < ends.get(p)))) {
                if (System.nanoTime() > deadline) throw new IllegalStateException("the consumer never reached " + ends);
                for (var r : consumer.poll(Duration.ofMillis(50))) read.add(new Rec(r.partition(), r.offset(), r.timestamp(), r.key(), r.value(), null));
            }
            consumer.commitSync();
            return read;
        }
    }

    /** How each member that has joined leaves, by the name in Producer. */
    static final Map<String, Callable<?>> members = new ConcurrentHashMap<>();

    /** Starts a consumer that polls until it is told to leave. */
    static Object join(Call call) throws Exception {
        var leaving = new CountDownLatch(1);
        var member = new FutureTask<>(() -> {
            if (call.Properties.remove("group.protocol", "share")) {
                try (var consumer = new KafkaShareConsumer<>(call.Properties, new ByteArrayDeserializer(), new ByteArrayDeserializer())) {
                    consumer.subscribe(List.of(call.Topic));
                    while (leaving.getCount() > 0) consumer.poll(Duration.ofMillis(50));
                }
                return null;
            }
            call.Properties.putAll(Map.of("enable.auto.commit", "false", "fetch.max.wait.ms", "100"));
            try (var consumer = new KafkaConsumer<>(call.Properties, new ByteArrayDeserializer(), new ByteArrayDeserializer())) {
                consumer.subscribe(List.of(call.Topic));
                while (leaving.getCount() > 0) consumer.poll(Duration.ofMillis(50));
            }
            return null;
        });
        members.put(call.Producer, () -> { leaving.countDown(); return member.get(); });
        new Thread(member).start();
        return null;
    }

    /** Connects, sends and disconnects, in one transaction if there is a transactional.id. */
    static Object produce(Call call) throws Exception {
        var producer = new KafkaProducer<>(call.Properties, new ByteArraySerializer(), new ByteArraySerializer());
        try {
            boolean transacts = call.Properties.containsKey("transactional.id");
            if (transacts) {
                producer.initTransactions();
                producer.beginTransaction();
            }
            for (var r : call.Records) producer.send(new ProducerRecord<>(call.Topic, r.Key, r.Value)).get();
            if (transacts) producer.commitTransaction();
            return null;
        } finally {
            producer.close(Duration.ZERO);
        }
    }

    /** Asks for the cluster's id, which takes no ACL. */
    static String logIn(Call call) throws Exception {
        var admin = Admin.create(call.Properties);
        try {
            return admin.describeCluster().clusterId().get();
        } finally {
            admin.close(Duration.ZERO);
        }
    }

    static Object open(Call call) {
        var producer = new KafkaProducer<>(call.Properties, new ByteArraySerializer(), new ByteArraySerializer());
        if (call.Properties.containsKey("transactional.id")) producer.initTransactions();
        producers.put(call.Producer, producer);
        return null;
    }

    static Object close(Call call) {
        var producer = producers.remove(call.Producer);
        try {
            producer.close(Duration.ZERO);
        } catch (NoSuchMethodError beforeKafka22) {
            producer.close();
        }
        return null;
    }

    static Object send(Call call) throws Exception {
        var producer = producers.get(call.Producer);
        var sent = new ArrayList<Future<RecordMetadata>>();
        for (var r : call.Records) {
            var record = new ProducerRecord<>(call.Topic, r.Partition < 0 ? null : r.Partition, r.Timestamp == 0 ? null : r.Timestamp, r.Key, r.Value);
            if (r.Headers != null) r.Headers.forEach(h -> record.headers().add(h.Key, h.Value));
            sent.add(producer.send(record));
        }
        producer.flush();
        for (var result : sent) result.get();
        return null;
    }

    static byte[] encode(Call call) {
        var builder = MemoryRecords.builder(ByteBuffer.allocate(1 << 20), call.Magic, Compression.of(call.Codec).build(),
            TimestampType.CREATE_TIME, call.Records.get(0).Offset);
        for (var r : call.Records) builder.appendWithOffset(r.Offset, call.Magic == 0 ? -1 : r.Timestamp, r.Key, r.Value);
        var buffer = builder.build().buffer();
        var bytes = new byte[buffer.remaining()];
        buffer.get(bytes);
        return bytes;
    }

    // There is only one, since Scala keeps the first standard output that it meets.
    static final ByteArrayOutputStream printed = new ByteArrayOutputStream();

    static synchronized String printing(Callable<?> work) throws Exception {
        printed.reset();
        System.setOut(new PrintStream(printed, true, StandardCharsets.UTF_8));
        work.call();
        return printed.toString(StandardCharsets.UTF_8);
    }

    /** What kafka-dump-log.sh prints. */
    static String dump(Call call) throws Exception {
        return printing(() -> { DumpLogSegments.main(new String[] {"--files", String.join(",", call.Files)}); return null; });
    }

    /** What a tool prints. Command is its main class and its arguments. */
    static String tool(Call call) throws Exception {
        Exit.setExitProcedure((status, message) -> { if (status != 0) throw new IllegalStateException("exit " + status + ": " + printed); });
        Object arguments = call.Command.stream().skip(1).toArray(String[]::new);
        return printing(() -> Class.forName(call.Command.get(0)).getMethod("main", String[].class).invoke(null, arguments));
    }

    static Object fill(Call call) throws Exception {
        var random = new Random(1);
        // Far more than any batch or any codec's window holds, so that no value is compressed against itself.
        var values = new byte[Math.min(call.Load.Records, (64 << 20) / call.Load.Size) | 1][];
        Arrays.setAll(values, i -> event(random, call.Load.Size));
        var producer = producers.get(call.Producer);
        var failure = new AtomicReference<Exception>();
        Callback check = (metadata, exception) -> { if (exception != null) failure.set(exception); };
        for (int i = 0; i < call.Load.Records && failure.get() == null; i++) {
            var key = ("user-" + (1_000_000 + random.nextInt(1_000_000))).getBytes(StandardCharsets.UTF_8);
            producer.send(new ProducerRecord<>(call.Topic, i % call.Load.Partitions, key, values[i % values.length]), check);
        }
        producer.flush();
        if (failure.get() != null) throw failure.get();
        return null;
    }

    static final String[] WORDS = "view click search cart checkout refund login logout mobile desktop tablet berlin lisbon osaka denver nairobi".split(" ");

    /** JSON lines cut to size, with the mix of fixed names, common words, numbers and random ids that events have. */
    static byte[] event(Random random, int size) {
        var text = new StringBuilder();
        while (text.length() < size) {
            text.append("{\"id\":\"").append(Long.toHexString(random.nextLong())).append("\",\"type\":\"").append(WORDS[random.nextInt(8)])
                .append("\",\"amount\":").append(random.nextInt(100_000)).append(",\"device\":\"").append(WORDS[8 + random.nextInt(3)])
                .append("\",\"city\":\"").append(WORDS[11 + random.nextInt(5)]).append("\",\"at\":").append(1_700_000_000_000L + random.nextInt(10_000_000)).append("}\n");
        }
        return text.substring(0, size).getBytes(StandardCharsets.UTF_8);
    }
}
