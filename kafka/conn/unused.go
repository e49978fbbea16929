package conn

import (
	"maps"
	"slices"
	"strings"

	"kastellan/kafka/usertext"
)

const oauthPackage = "org.apache.kafka.common.security.oauthbearer."

var usedKeys = slices.Concat([]string{keyServers, keyProtocol, keyClientID, keyTimeout}, loginKeys, oauthKeys, storeKeys, tlsKeys)

// usualValues are the security settings that may be empty, or have a value that asks for what is done anyway.
var usualValues = map[string][]string{
	"ssl.keystore.type":                    {"JKS", "PKCS12", "PEM"},
	"ssl.truststore.type":                  {"JKS", "PKCS12", "PEM"},
	"ssl.keymanager.algorithm":             {"SunX509", "PKIX", "NewSunX509"},
	"ssl.trustmanager.algorithm":           {"PKIX", "SunX509"},
	"ssl.provider":                         {"SunJSSE"},
	"ssl.engine.factory.class":             {"org.apache.kafka.common.security.ssl.DefaultSslEngineFactory"},
	"ssl.cipher.suites":                    {},
	"ssl.secure.random.implementation":     {},
	"security.providers":                   {},
	"config.providers":                     {},
	"sasl.login.class":                     {},
	"sasl.client.callback.handler.class":   {},
	"sasl.login.callback.handler.class":    {oauthPackage + "OAuthBearerLoginCallbackHandler", oauthPackage + "secured.OAuthBearerLoginCallbackHandler"},
	"sasl.oauthbearer.jwt.retriever.class": {oauthPackage + "ClientCredentialsJwtRetriever", oauthPackage + "DefaultJwtRetriever"},
	"sasl.oauthbearer.jwt.validator.class": {oauthPackage + "ClientJwtValidator", oauthPackage + "DefaultJwtValidator"},
	"sasl.oauthbearer.method":              {"oidc"},
}

// idlePrefixes start the security settings that only tune, that only brokers read, or that belong to Kerberos, which is refused itself.
var idlePrefixes = []string{
	"ssl.client.auth", "sasl.kerberos.", "sasl.login.refresh.", "sasl.login.retry.", "sasl.login.connect.timeout.ms", "sasl.login.read.timeout.ms",
	"sasl.oauthbearer.jwks.", "sasl.oauthbearer.expected.", "sasl.oauthbearer.clock.skew.seconds", "sasl.oauthbearer.scope.claim.name",
}

// javaKeys say what to write for librdkafka's properties.
var javaKeys = map[string]string{
	"ssl.ca.location":                keyTrustStore,
	"ssl.certificate.location":       keyKeyStore + ", with the key and its certificate in one PEM file",
	"ssl.key.location":               keyKeyStore + ", with the key and its certificate in one PEM file",
	"sasl.oauthbearer.client.id":     keyOAuthID,
	"sasl.oauthbearer.client.secret": keyOAuthSecret,
}

func bearsOnSecurity(key string) bool {
	family, _, _ := strings.Cut(strings.ToLower(key), ".")
	return slices.Contains([]string{"ssl", "sasl", "security", "config"}, family)
}

func isIdle(key string) bool {
	return slices.ContainsFunc(idlePrefixes, func(prefix string) bool { return strings.HasPrefix(key, prefix) })
}

// ignoredKeys lists the properties that have no effect, and refuses those that should have one.
func ignoredKeys(properties map[string]string, withTLS bool) ([]string, error) {
	var ignored []string
	for _, key := range slices.Sorted(maps.Keys(properties)) {
		_, isUsual := usualValues[key]
		switch {
		case isIdle(key), !withTLS && (slices.Contains(tlsKeys, key) || isUsual && strings.HasPrefix(key, "ssl.")):
			ignored = append(ignored, key)
		case slices.Contains(usedKeys, key):
		case isUsual:
			if err := checkUsual(key, strings.TrimSpace(properties[key])); err != nil {
				return nil, err
			}
		default:
			if err := checkUnknown(key); err != nil {
				return nil, err
			}
			ignored = append(ignored, key)
		}
	}
	return ignored, nil
}

const unsupported = "is not supported, and can't be ignored since it bears on security; "

func checkUsual(key, value string) error {
	usual := usualValues[key]
	switch {
	case value == "" || slices.ContainsFunc(usual, func(other string) bool { return strings.EqualFold(other, value) }):
		return nil
	case len(usual) == 0:
		return badProperty(key, unsupported+"remove it if the default will do")
	}
	return badProperty(key, "has a value that "+unsupported+"remove it, or use one of %s", usertext.Join(usual))
}

func checkUnknown(key string) error {
	nearest, edits := usertext.Nearest(key, usedKeys)
	switch {
	case key == "username" || key == "password":
		return badProperty(keyJAAS, "is cut short before its %s; end each of its lines but the last with a backslash, with no space after it", key)
	case javaKeys[key] != "":
		return badProperty(key, "is not supported, since it is librdkafka's; use %s", javaKeys[key])
	case edits <= 2:
		return badProperty(usertext.Quote(key), "is not a client property; did you mean %s?", nearest)
	case bearsOnSecurity(key):
		return badProperty(key, unsupported+"remove it if the connection doesn't need it")
	}
	return nil
}
