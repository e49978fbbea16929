package kraftserve

import (
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"maps"
	"slices"

	"github.com/twmb/franz-go/pkg/kbin"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"kastellan/kafka/usertext"
)

// MaxRequest has room for the names of 50,000 topics.
const MaxRequest = 4 << 20

// api is a request that is answered.
type api struct {
	// newest is fixed here, since a version that kmsg gains may ask for what isn't built.
	newest int16
	answer func(call, kmsg.Request) kmsg.Response
}

// call is a request's surroundings.
type call struct {
	*Server
	self address
}

// on fits an answer to the table. It gets an empty response of the request's version to fill in.
func on[Request kmsg.Request, Response kmsg.Response](newest int16, fill func(call, Request, Response)) api {
	return api{newest, func(c call, request kmsg.Request) kmsg.Response {
		response := request.ResponseKind()
		fill(c, request.(Request), response.(Response)) //nolint:forcetypeassert // The table pairs them by key.
		return response
	}}
}

// apis has all but ApiVersions, which lists it.
var apis = map[kmsg.Key]api{
	kmsg.Metadata:                     on(13, call.metadata),
	kmsg.DescribeTopicPartitions:      on(0, call.describeTopicPartitions),
	kmsg.ListPartitionReassignments:   on(0, call.listReassignments),
	kmsg.DescribeCluster:              on(2, call.describeCluster),
	kmsg.DescribeConfigs:              on(4, call.describeConfigs),
	kmsg.DescribeACLs:                 on(3, call.describeACLs),
	kmsg.DescribeClientQuotas:         on(1, call.describeQuotas),
	kmsg.DescribeUserSCRAMCredentials: on(0, call.describeScramUsers),

	kmsg.Produce:                 on(12, refuseProduce),
	kmsg.CreateTopics:            on(7, refuseCreateTopics),
	kmsg.DeleteTopics:            on(6, refuseDeleteTopics),
	kmsg.CreatePartitions:        on(3, refuseCreatePartitions),
	kmsg.AlterConfigs:            on(2, refuseAlterConfigs),
	kmsg.IncrementalAlterConfigs: on(1, refuseIncrementalAlterConfigs),
	kmsg.CreateACLs:              on(3, refuseCreateACLs),
	kmsg.DeleteACLs:              on(3, refuseDeleteACLs),
}

const newestAPIVersions = 4

func readSize(in io.Reader) (size uint32, err error) {
	if err := binary.Read(in, binary.BigEndian, &size); err != nil {
		return 0, err
	}
	const tlsHandshake = 0x1603
	if size>>16 == tlsHandshake {
		return 0, errors.New("it speaks TLS, and this server takes only PLAINTEXT")
	} else if size > MaxRequest {
		return 0, fmt.Errorf("its request claims %d bytes, and the limit is %d MiB", size, MaxRequest>>20)
	}
	return size, nil
}

// answer gives the whole frame. Like a broker, it has an error for what it never offered, and the connection is then closed.
func (s *Server) answer(frame []byte, self address) ([]byte, error) {
	s.answering.Lock()
	defer s.answering.Unlock()
	in := kbin.Reader{Src: frame}
	key, version, correlation := kmsg.Key(in.Int16()), in.Int16(), in.Int32()
	if key == kmsg.ApiVersions && in.Ok() && (version < 0 || version > newestAPIVersions) {
		// The client learns from this which version to ask with.
		response := kmsg.NewPtrApiVersionsResponse()
		response.ErrorCode, response.ApiKeys = kerr.UnsupportedVersion.Code, offered()
		return encode(correlation, response), nil
	}
	known, isKnown := apis[key]
	if key == kmsg.ApiVersions {
		known, isKnown = on(newestAPIVersions, call.apiVersions), true
	}
	in.NullableString() // The client's id.
	switch {
	case !in.Ok():
		return nil, errors.New("its request has no header")
	case key == kmsg.SASLHandshake:
		return nil, errors.New("it wants to log in, and this server takes only PLAINTEXT")
	case !isKnown || version < 0 || version > known.newest:
		return nil, fmt.Errorf("%s v%d (key %d) is not answered from a metadata log", key.Name(), version, key)
	}
	request := key.Request()
	if request.SetVersion(version); request.IsFlexible() {
		kmsg.SkipTags(&in)
	}
	skimmed := skimmer{Reader: in, version: version, flexible: request.IsFlexible()}
	if layouts[key](&skimmed); skimmed.items > mostItems {
		return nil, fmt.Errorf("its %s request passes the limit of %s list items", key.Name(), usertext.Number(mostItems))
	}
	if !skimmed.Ok() || request.ReadFrom(in.Src) != nil {
		return nil, fmt.Errorf("its %s v%d request is malformed", key.Name(), version)
	}
	if produce, produces := request.(*kmsg.ProduceRequest); produces && produce.Acks == 0 {
		return nil, errors.New("it sends records, and waits for no answer that could refuse them")
	}
	return encode(correlation, known.answer(call{s, self}, request)), nil
}

func encode(correlation int32, response kmsg.Response) []byte {
	frame := kbin.AppendInt32(make([]byte, 4), correlation)
	// The header of ApiVersions never has tagged fields, so that any client can read it.
	if response.IsFlexible() && response.Key() != kmsg.ApiVersions.Int16() {
		frame = append(frame, 0)
	}
	frame = response.AppendTo(frame)
	binary.BigEndian.PutUint32(frame, uint32(len(frame)-4)) //nolint:gosec // No cluster is described in 4 GiB.
	return frame
}

func offered() []kmsg.ApiVersionsResponseApiKey {
	keys := []kmsg.ApiVersionsResponseApiKey{{ApiKey: kmsg.ApiVersions.Int16(), MaxVersion: newestAPIVersions}}
	for _, key := range slices.Sorted(maps.Keys(apis)) {
		keys = append(keys, kmsg.ApiVersionsResponseApiKey{ApiKey: key.Int16(), MaxVersion: apis[key].newest})
	}
	return keys
}

func (c call) apiVersions(_ *kmsg.ApiVersionsRequest, response *kmsg.ApiVersionsResponse) {
	response.ApiKeys = offered()
	for _, name := range slices.Sorted(maps.Keys(c.Image.Features)) {
		level := c.Image.Features[name]
		response.FinalizedFeaturesEpoch = c.Image.End - 1
		response.SupportedFeatures = append(response.SupportedFeatures, kmsg.ApiVersionsResponseSupportedFeature{Name: name, MinVersion: level, MaxVersion: level})
		response.FinalizedFeatures = append(response.FinalizedFeatures, kmsg.ApiVersionsResponseFinalizedFeature{Name: name, MinVersionLevel: level, MaxVersionLevel: level})
	}
}

// distinct keeps the first of each, so that an answer can't be larger than the cluster and the request together.
func distinct[T any, K comparable](items []T, key func(T) K) []T {
	seen := map[K]bool{}
	return slices.DeleteFunc(items, func(item T) bool {
		repeated := seen[key(item)]
		seen[key(item)] = true
		return repeated
	})
}
