import com.fasterxml.jackson.databind.ObjectMapper;
import java.net.InetAddress;
import java.util.*;
import org.apache.kafka.common.Uuid;
import org.apache.kafka.common.acl.*;
import org.apache.kafka.common.metrics.Metrics;
import org.apache.kafka.common.metrics.internals.PluginMetricsImpl;
import org.apache.kafka.common.resource.*;
import org.apache.kafka.common.security.auth.*;
import org.apache.kafka.metadata.authorizer.*;
import org.apache.kafka.server.authorizer.*;

/** Puts questions to Kafka's own StandardAuthorizer: JSON in, JSON out. authorizer.go is the other side. */
public class Oracle {
    public record Binding(String resource_type, String pattern, String name, String principal, String host, String operation, String permission) {}
    public record Trial(Map<String, String> Config, List<Binding> ACLs, List<Binding> Questions) {}
    record Context(KafkaPrincipal principal, InetAddress clientAddress, String listenerName, SecurityProtocol securityProtocol,
        int requestType, int requestVersion, String clientId, int correlationId) implements AuthorizableRequestContext {}

    public static void main(String[] args) throws Exception {
        var json = new ObjectMapper();
        var answers = new ArrayList<List<Boolean>>();
        for (var trial : json.readValue(System.in, Trial[].class)) answers.add(answer(trial));
        json.writeValue(System.out, answers);
    }

    static List<Boolean> answer(Trial trial) throws Exception {
        try (var authorizer = new StandardAuthorizer(); var metrics = new Metrics()) {
            authorizer.configure(trial.Config);
            authorizer.withPluginMetrics(new PluginMetricsImpl(metrics, Map.of()));
            for (var acl : trial.ACLs) {
                authorizer.addAcl(Uuid.randomUuid(), new StandardAcl(type(acl), acl.name, PatternType.valueOf(acl.pattern),
                    acl.principal, acl.host, operation(acl), AclPermissionType.valueOf(acl.permission)));
            }
            authorizer.completeInitialLoad();
            var answers = new ArrayList<Boolean>();
            for (var q : trial.Questions) {
                var principal = q.principal.split(":", 2);
                // Hosts are addresses, so nothing is looked up.
                var context = new Context(new KafkaPrincipal(principal[0], principal[1]), InetAddress.getByName(q.host), "CLIENT", SecurityProtocol.SASL_SSL, 0, 0, "", 0);
                var action = new Action(operation(q), new ResourcePattern(type(q), q.name, PatternType.LITERAL), 1, false, false);
                answers.add(authorizer.authorize(context, List.of(action)).get(0) == AuthorizationResult.ALLOWED);
            }
            return answers;
        }
    }

    static ResourceType type(Binding binding) { return named(ResourceType.values(), binding.resource_type.replace("-", "")); }

    static AclOperation operation(Binding binding) { return named(AclOperation.values(), binding.operation); }

    static <E extends Enum<E>> E named(E[] values, String word) {
        return Arrays.stream(values).filter(value -> value.name().replace("_", "").equalsIgnoreCase(word)).findAny().orElseThrow();
    }
}
