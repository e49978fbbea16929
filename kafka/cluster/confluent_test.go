package cluster_test

import (
	"errors"
	"testing"
	"time"

	confluent "github.com/confluentinc/confluent-kafka-go/v2/kafka"

	"kastellan/kafka/conn"
	"kastellan/kafka/kafkatest"
)

// These are the reasons for a second Kafka client. If one fails, confluent-kafka-go has
// been mended, and docs/architecture.md is out of date.

func confluentAdmin(t *testing.T, properties map[string]string) *confluent.AdminClient {
	t.Helper()
	admin, err := confluent.NewAdminClient(kafkatest.Settings(t, properties).ConfluentConfig())
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(admin.Close)
	return admin
}

func TestConfluentTakesARefusedACLListingForAnEmptyOne(t *testing.T) {
	for _, profile := range []kafkatest.Profile{kafkatest.Secured, kafkatest.NoAuthorizer} {
		admin := confluentAdmin(t, kafkatest.Shared(t, profile).Properties(kafkatest.Limited))
		result, err := admin.DescribeACLs(t.Context(), confluent.ACLBindingFilter{
			Type: confluent.ResourceAny, ResourcePatternType: confluent.ResourcePatternTypeAny,
			Operation: confluent.ACLOperationAny, PermissionType: confluent.ACLPermissionTypeAny,
		})
		if err != nil || result.Error.Code() != confluent.ErrNoError || len(result.ACLBindings) > 0 {
			t.Errorf("%s: got %+v, %v", profile, result, err)
		}
	}
}

func TestConfluentTakesAWrongPasswordForATimeout(t *testing.T) {
	admin := confluentAdmin(t, login(kafkatest.Shared(t, kafkatest.Secured).Address, conn.Plain, kafkatest.Admin, "wrong"))
	_, err := admin.DescribeCluster(t.Context(), confluent.SetAdminRequestTimeout(2*time.Second))
	var failure confluent.Error
	if !errors.As(err, &failure) || failure.Code() != confluent.ErrTimedOut {
		t.Errorf("got %v", err)
	}
}
