package conn

import (
	"bytes"
	"testing"

	"github.com/twmb/franz-go/pkg/kmsg"
)

func FuzzReadAnswer(f *testing.F) {
	for _, seed := range []string{"HTTP/1.1 400 Bad Request\r\n", "\x15\x03\x03\x00\x02", "\x00\x00\x00\x09\x00\x00\x00\x01\xff\xff\xff\xff\x0f", "\x00\x00\x00\x00"} {
		f.Add([]byte(seed))
	}
	f.Fuzz(func(t *testing.T, answer []byte) {
		for _, request := range []kmsg.Request{&kmsg.ApiVersionsRequest{}, &kmsg.MetadataRequest{Version: 12}} {
			response, err := readAnswer(bytes.NewReader(answer), request, 1)
			if err == nil && (response.Key() != request.Key() || !bytes.Equal(answer[4:8], []byte{0, 0, 0, 1})) {
				t.Errorf("%q was taken for the answer to request 1", answer)
			}
		}
	})
}
