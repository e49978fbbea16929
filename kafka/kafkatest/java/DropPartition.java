import java.util.Map;
import org.apache.kafka.common.config.ConfigDef;
import org.apache.kafka.connect.source.SourceRecord;
import org.apache.kafka.connect.transforms.Transformation;

/** MirrorMaker 2 keeps a record's partition, and ships no transform that doesn't. Without one, its producer hashes the key. */
public class DropPartition implements Transformation<SourceRecord> {
    public SourceRecord apply(SourceRecord r) {
        return r.newRecord(r.topic(), null, r.keySchema(), r.key(), r.valueSchema(), r.value(), r.timestamp(), r.headers());
    }
    public ConfigDef config() { return new ConfigDef(); }
    public void configure(Map<String, ?> configs) {}
    public void close() {}
}
