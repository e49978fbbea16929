import com.fasterxml.jackson.databind.ObjectMapper;
import com.google.protobuf.DescriptorProtos.FileDescriptorSet;
import com.google.protobuf.Descriptors.*;
import com.google.protobuf.DynamicMessage;
import com.google.protobuf.util.JsonFormat;
import java.io.ByteArrayOutputStream;
import java.util.*;
import org.apache.avro.Schema;
import org.apache.avro.generic.*;
import org.apache.avro.io.*;
import org.apache.avro.util.RandomData;
import org.apache.kafka.common.serialization.*;

/** Writes and reads values with Kafka's Serdes, Avro and Protobuf: JSON in, JSON out. serdes.go is the other side. */
public class Serializers {
    public record Sample(String Format, String Text, byte[] Bytes, List<String> Schemas, int Random, byte[] Descriptors, String Message) {}
    public record Answer(List<byte[]> Written, boolean Same, String Text) {}

    public static void main(String[] args) throws Exception {
        var json = new ObjectMapper();
        var answers = new ArrayList<Answer>();
        for (var sample : json.readValue(System.in, Sample[].class)) {
            try {
                answers.add(answer(sample));
            } catch (Exception e) {
                throw new IllegalArgumentException(sample.Format + " " + sample.Text, e);
            }
        }
        json.writeValue(System.out, answers);
    }

    static Answer answer(Sample s) throws Exception {
        return switch (s.Format) {
            case "string" -> kafka(s, Serdes.String(), s.Text);
            case "short" -> kafka(s, Serdes.Short(), Short.valueOf(s.Text));
            case "integer" -> kafka(s, Serdes.Integer(), Integer.valueOf(s.Text));
            case "long" -> kafka(s, Serdes.Long(), Long.valueOf(s.Text));
            case "float" -> kafka(s, Serdes.Float(), Float.valueOf(s.Text));
            case "double" -> kafka(s, Serdes.Double(), Double.valueOf(s.Text));
            case "boolean" -> kafka(s, Serdes.Boolean(), Boolean.valueOf(s.Text));
            case "uuid" -> kafka(s, Serdes.UUID(), UUID.fromString(s.Text));
            case "bytes" -> kafka(s, Serdes.ByteArray(), HexFormat.ofDelimiter(" ").parseHex(s.Text));
            case "avro" -> avro(s);
            case "protobuf" -> protobuf(s);
            case "descriptor" -> {
                var file = (FileDescriptor) Class.forName(s.Text).getMethod("getDescriptor").invoke(null);
                yield new Answer(List.of(file.toProto().toByteArray()), false, null);
            }
            default -> throw new IllegalArgumentException("no such format");
        };
    }

    static <T> Answer kafka(Sample s, Serde<T> serde, T value) {
        var same = Objects.deepEquals(value, serde.deserializer().deserialize("topic", s.Bytes));
        return new Answer(List.of(serde.serializer().serialize("topic", value)), same, null);
    }

    static Answer avro(Sample s) throws Exception {
        var parser = new Schema.Parser();
        Schema schema = null;
        for (var text : s.Schemas) schema = parser.parse(text);
        var written = new ArrayList<byte[]>();
        if (s.Random > 0) {
            for (var value : new RandomData(schema, s.Random, 1L)) written.add(write(schema, value, false));
            return new Answer(written, false, null);
        }
        var reader = new GenericDatumReader<Object>(schema);
        var value = reader.read(null, DecoderFactory.get().jsonDecoder(schema, s.Text));
        var ours = DecoderFactory.get().binaryDecoder(s.Bytes, null);
        var same = value.equals(reader.read(null, ours)) && ours.isEnd();
        return new Answer(List.of(write(schema, value, false), write(schema, value, true)), same, null);
    }

    /** The blocking encoder gives arrays and maps negative counts, with sizes. */
    static byte[] write(Schema schema, Object value, boolean blocking) throws Exception {
        var bytes = new ByteArrayOutputStream();
        var encoder = blocking ? EncoderFactory.get().blockingBinaryEncoder(bytes, null) : EncoderFactory.get().binaryEncoder(bytes, null);
        new GenericDatumWriter<Object>(schema).write(value, encoder);
        encoder.flush();
        return bytes.toByteArray();
    }

    static Answer protobuf(Sample s) throws Exception {
        var files = new HashMap<String, FileDescriptor>();
        var known = JsonFormat.TypeRegistry.newBuilder();
        for (var proto : FileDescriptorSet.parseFrom(s.Descriptors).getFileList()) {
            var file = FileDescriptor.buildFrom(proto, proto.getDependencyList().stream().map(files::get).toArray(FileDescriptor[]::new));
            files.put(file.getName(), file);
            known.add(file.getMessageTypes());
        }
        var types = known.build();
        var type = types.find(s.Message);
        var builder = DynamicMessage.newBuilder(type);
        JsonFormat.parser().usingTypeRegistry(types).merge(s.Text, builder);
        var value = builder.build();
        var text = JsonFormat.printer().usingTypeRegistry(types).preservingProtoFieldNames().print(value);
        return new Answer(List.of(value.toByteArray()), value.equals(DynamicMessage.parseFrom(type, s.Bytes)), text);
    }
}
