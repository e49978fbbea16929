package views

// ClientSettingsURL is the page of ready client settings for a user, with a mechanism such as SCRAM-SHA-512.
func ClientSettingsURL(cluster, user, mechanism string) string {
	return AccessURL(cluster, "client", "show", "settings", "user", user, "mechanism", mechanism)
}

// TokenSettingsURL is the same for a client that logs in with a delegation token.
func TokenSettingsURL(cluster string) string {
	return AccessURL(cluster, "client", "show", "settings", "token", "1")
}
