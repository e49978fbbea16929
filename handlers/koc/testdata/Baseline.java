import java.io.FileReader;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Properties;
import org.apache.kafka.clients.admin.Admin;
import org.apache.kafka.clients.admin.NewTopic;
import org.apache.kafka.common.acl.AccessControlEntry;
import org.apache.kafka.common.acl.AclBinding;
import org.apache.kafka.common.acl.AclOperation;
import org.apache.kafka.common.acl.AclPermissionType;
import org.apache.kafka.common.resource.PatternType;
import org.apache.kafka.common.resource.ResourcePattern;
import org.apache.kafka.common.resource.ResourceType;

/** The least that a Java tool must do for the benchmark's objects: it parses nothing, reads nothing, and only sends. */
public class Baseline {
    private static final int BATCH = 50;

    public static void main(String[] args) throws Exception {
        Properties properties = new Properties();
        try (FileReader file = new FileReader(args[0])) {
            properties.load(file);
        }
        List<NewTopic> topics = new ArrayList<>();
        List<AclBinding> bindings = new ArrayList<>();
        for (int i = 0; i < Integer.parseInt(args[1]); i++) {
            String name = "bench-" + i;
            topics.add(new NewTopic(name, 1, (short) 1).configs(Map.of("retention.ms", "3600000")));
            for (int user = 0; user < 5; user++) {
                for (AclOperation operation : List.of(AclOperation.READ, AclOperation.DESCRIBE)) {
                    bindings.add(new AclBinding(new ResourcePattern(ResourceType.TOPIC, name, PatternType.LITERAL),
                            new AccessControlEntry("User:app-" + user, "*", operation, AclPermissionType.ALLOW)));
                }
            }
        }
        try (Admin admin = Admin.create(properties)) {
            for (int i = 0; i < topics.size(); i += BATCH) {
                admin.createTopics(topics.subList(i, Math.min(i + BATCH, topics.size()))).all().get();
            }
            for (int i = 0; i < bindings.size(); i += BATCH) {
                admin.createAcls(bindings.subList(i, Math.min(i + BATCH, bindings.size()))).all().get();
            }
        }
    }
}
