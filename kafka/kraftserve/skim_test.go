package kraftserve

import (
	"reflect"
	"testing"

	"github.com/twmb/franz-go/pkg/kbin"
	"github.com/twmb/franz-go/pkg/kmsg"
)

// fill gives every list two items, every text a value and every struct a tagged field.
func fill(value reflect.Value) {
	switch tags, isTags := value.Addr().Interface().(*kmsg.Tags); {
	case isTags:
		tags.Set(99, []byte("tag"))
	case value.Kind() == reflect.String:
		value.SetString("text")
	case value.Kind() == reflect.Pointer:
		value.Set(reflect.New(value.Type().Elem()))
		fill(value.Elem())
	case value.Kind() == reflect.Slice:
		value.Set(reflect.MakeSlice(value.Type(), 2, 2))
		fill(value.Index(0))
		fill(value.Index(1))
	case value.Kind() == reflect.Struct:
		for i := range value.NumField() {
			fill(value.Field(i))
		}
	}
}

func TestEachLayoutIsThatOfKmsg(t *testing.T) {
	for _, key := range offered() {
		for version := range key.MaxVersion + 1 {
			empty, full := kmsg.RequestForKey(key.ApiKey), kmsg.RequestForKey(key.ApiKey)
			fill(reflect.ValueOf(full).Elem())
			for _, request := range []kmsg.Request{empty, full} {
				request.SetVersion(version)
				s := skimmer{Reader: kbin.Reader{Src: request.AppendTo(nil)}, version: version, flexible: request.IsFlexible()}
				if layouts[kmsg.Key(key.ApiKey)](&s); !s.Ok() || len(s.Src) > 0 {
					t.Errorf("%s v%d: %d bytes are left of %+v (whole: %v)", kmsg.NameForKey(key.ApiKey), version, len(s.Src), request, s.Ok())
				}
			}
		}
	}
}
