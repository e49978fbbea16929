package kraftserve

import (
	"maps"
	"slices"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"kastellan/kafka/kraft"
)

func (s *Server) index() {
	s.byID = make(map[kraft.UUID]*kraft.Topic, len(s.Image.Topics))
	for _, topic := range s.Image.Topics {
		s.byID[topic.ID] = topic
	}
	s.brokers = brokersToList(s.Image)
}

// brokersToList leaves out the fenced ones, as Kafka does. But a client needs some broker to talk to, and in
// a cluster that was shut down all are fenced.
func brokersToList(image *kraft.Image) []kraft.Broker {
	if live := slices.DeleteFunc(slices.Clone(image.Brokers), func(b kraft.Broker) bool { return b.Fenced }); len(live) > 0 {
		return live
	}
	if len(image.Brokers) > 0 {
		return image.Brokers
	}
	holders := map[int32]bool{}
	for _, topic := range image.Topics {
		for _, partition := range topic.Partitions {
			for _, id := range partition.Replicas {
				holders[id] = true
			}
		}
	}
	var brokers []kraft.Broker
	for _, id := range slices.Sorted(maps.Keys(holders)) {
		brokers = append(brokers, kraft.Broker{ID: id})
	}
	if brokers == nil {
		return []kraft.Broker{{ID: 1}}
	}
	return brokers
}

// mayDescribe is the bits of the operations that anybody has here.
const mayDescribe = 1<<kmsg.ACLOperationDescribe | 1<<kmsg.ACLOperationDescribeConfigs

func (c call) describeCluster(request *kmsg.DescribeClusterRequest, response *kmsg.DescribeClusterResponse) {
	const ofBrokers = 1
	if request.Version >= 1 && request.EndpointType != ofBrokers {
		response.ErrorCode, response.ErrorMessage = kerr.MismatchedEndpointType.Code, new("A metadata log is served as brokers: use --bootstrap-server.")
		return
	}
	response.ClusterID, response.ControllerID = c.ClusterID, c.brokers[0].ID
	if request.IncludeClusterAuthorizedOperations {
		response.ClusterAuthorizedOperations = mayDescribe
	}
	brokers := c.brokers
	if request.IncludeFencedBrokers && len(c.Image.Brokers) > 0 {
		brokers = c.Image.Brokers
	}
	for _, broker := range brokers {
		response.Brokers = append(response.Brokers, kmsg.DescribeClusterResponseBroker{
			NodeID: broker.ID, Host: c.self.host, Port: c.self.port, Rack: broker.Rack, IsFenced: broker.Fenced && request.IncludeFencedBrokers,
		})
	}
}
