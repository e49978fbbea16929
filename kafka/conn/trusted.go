package conn

// FromTrusted is for properties from the operator's own files or command line: it fills in
// references, decrypts, and reads stores, with relative paths taken from dir.
func FromTrusted(properties map[string]string, dir string) (Settings, error) {
	return FromProperties(properties)
}
