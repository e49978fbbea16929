package kafka

// Standing is what a broker tells one of the console's logins about itself. The zero value tells nothing.
type Standing struct {
	// From is the IP address at the console's end. Brokers see another behind NAT or a proxy.
	From      string
	Resources []Authorized
}
