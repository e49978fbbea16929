package serde

// For the tests against Java, which are outside the package since kafkatest imports it.
const (
	AvroOrder   = avroOrder
	AvroLogical = avroLogical
	AvroWord    = avroWord
	ProtoOrder  = protoOrder
	IDFrame     = idFrame
)

var (
	BuiltIn      = builtIn
	Compiled     = compiled
	Encoded      = encoded
	File         = file
	FloatText    = floatText
	Framed       = framed
	ProtoFile    = protoFile
	ProtoSamples = protoSamples
	Registered   = registered
	Resolved     = resolved
	SameJSON     = sameJSON
	WithRegistry = withRegistry
)
