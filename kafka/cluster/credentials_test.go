package cluster_test

import (
	"strings"
	"testing"

	"kastellan/kafka/kafkatest"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func TestWhatKeepsCredentialsFromBeingListedIsNamed(t *testing.T) {
	secured, plain := kafkatest.Shared(t, kafkatest.Secured), kafkatest.Shared(t, kafkatest.NoAuthorizer)
	tokens := must(kafkatest.Open(t, secured.Properties(kafkatest.Admin)).DelegationTokens(t.Context()))
	if tokens.Obstacle.Forbidden || !strings.Contains(tokens.Obstacle.Message, "delegation.token.secret.key") {
		t.Errorf("with no secret key: %+v", tokens)
	}
	anonymous := kafkatest.Open(t, plain.Properties(""))
	if tokens := must(anonymous.DelegationTokens(t.Context())); !tokens.Obstacle.Forbidden || !strings.Contains(tokens.Obstacle.Message, "over PLAINTEXT") {
		t.Errorf("over PLAINTEXT: %+v", tokens)
	}
	if users := must(anonymous.ScramUsers(t.Context())); users.Obstacle.Exists() || users.ReadOnly || len(users.Named(kafkatest.Scram).Credentials) != 2 {
		t.Errorf("with no authorizer: %+v", users)
	}
}
