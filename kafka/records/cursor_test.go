package records

import (
	"maps"
	"testing"
)

func FuzzCursor(f *testing.F) {
	topic := &Topic{}
	f.Add(string(topic.cursor(map[int32]int64{0: 1 << 50, 7: 0, 9: 3})))
	f.Fuzz(func(t *testing.T, text string) {
		offsets, err := topic.offsetsAt(Cursor(text))
		if err != nil {
			return
		}
		if again, err := topic.offsetsAt(topic.cursor(offsets)); err != nil || !maps.Equal(again, offsets) {
			t.Errorf("%v came back as %v, %v", offsets, again, err)
		}
	})
}
