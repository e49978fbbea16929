package kraftserve

import (
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"
)

// The writes of the topic, config and ACL tools are offered, so that their refusal can say why.
// No client tries this error again.
var (
	refused = kerr.PolicyViolation.Code
	why     = new("This is a metadata log, served read-only.")
)

// Produce is offered for another reason too: without it, franz-go ignores the list and sends requests that aren't on it.
func refuseProduce(_ call, request *kmsg.ProduceRequest, response *kmsg.ProduceResponse) {
	for _, asked := range request.Topics {
		answer := kmsg.ProduceResponseTopic{Topic: asked.Topic}
		for _, partition := range asked.Partitions {
			refusal := kmsg.NewProduceResponseTopicPartition()
			refusal.Partition, refusal.ErrorCode, refusal.ErrorMessage, refusal.BaseOffset = partition.Partition, refused, why, -1
			answer.Partitions = append(answer.Partitions, refusal)
		}
		response.Topics = append(response.Topics, answer)
	}
}

func refuseCreateTopics(_ call, request *kmsg.CreateTopicsRequest, response *kmsg.CreateTopicsResponse) {
	for _, asked := range request.Topics {
		answer := kmsg.NewCreateTopicsResponseTopic()
		answer.Topic, answer.ErrorCode, answer.ErrorMessage = asked.Topic, refused, why
		response.Topics = append(response.Topics, answer)
	}
}

func refuseDeleteTopics(_ call, request *kmsg.DeleteTopicsRequest, response *kmsg.DeleteTopicsResponse) {
	for _, name := range request.TopicNames {
		request.Topics = append(request.Topics, kmsg.DeleteTopicsRequestTopic{Topic: &name})
	}
	for _, asked := range request.Topics {
		response.Topics = append(response.Topics, kmsg.DeleteTopicsResponseTopic{Topic: asked.Topic, TopicID: asked.TopicID, ErrorCode: refused, ErrorMessage: why})
	}
}

func refuseCreatePartitions(_ call, request *kmsg.CreatePartitionsRequest, response *kmsg.CreatePartitionsResponse) {
	for _, asked := range request.Topics {
		response.Topics = append(response.Topics, kmsg.CreatePartitionsResponseTopic{Topic: asked.Topic, ErrorCode: refused, ErrorMessage: why})
	}
}

func refuseAlterConfigs(_ call, request *kmsg.AlterConfigsRequest, response *kmsg.AlterConfigsResponse) {
	for _, asked := range request.Resources {
		response.Resources = append(response.Resources, kmsg.AlterConfigsResponseResource{
			ResourceType: asked.ResourceType, ResourceName: asked.ResourceName, ErrorCode: refused, ErrorMessage: why,
		})
	}
}

func refuseIncrementalAlterConfigs(_ call, request *kmsg.IncrementalAlterConfigsRequest, response *kmsg.IncrementalAlterConfigsResponse) {
	for _, asked := range request.Resources {
		response.Resources = append(response.Resources, kmsg.IncrementalAlterConfigsResponseResource{
			ResourceType: asked.ResourceType, ResourceName: asked.ResourceName, ErrorCode: refused, ErrorMessage: why,
		})
	}
}

func refuseCreateACLs(_ call, request *kmsg.CreateACLsRequest, response *kmsg.CreateACLsResponse) {
	for range request.Creations {
		response.Results = append(response.Results, kmsg.CreateACLsResponseResult{ErrorCode: refused, ErrorMessage: why})
	}
}

func refuseDeleteACLs(_ call, request *kmsg.DeleteACLsRequest, response *kmsg.DeleteACLsResponse) {
	for range request.Filters {
		response.Results = append(response.Results, kmsg.DeleteACLsResponseResult{ErrorCode: refused, ErrorMessage: why})
	}
}
