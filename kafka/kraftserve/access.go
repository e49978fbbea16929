package kraftserve

import (
	"slices"
	"strings"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"kastellan/kafka"
)

func (c call) describeACLs(request *kmsg.DescribeACLsRequest, response *kmsg.DescribeACLsResponse) {
	if request.Version == 0 {
		request.ResourcePatternType = kmsg.ACLResourcePatternTypeLiteral
	}
	places := map[kafka.Resource]int{}
	for _, acl := range c.Image.ACLs {
		if !fits(request, acl) {
			continue
		}
		place, listed := places[acl.Resource]
		if !listed {
			place, places[acl.Resource] = len(places), len(places)
			response.Resources = append(response.Resources, kmsg.DescribeACLsResponseResource{
				ResourceType: kmsg.ACLResourceType(kafka.WireResourceTypes.ID(acl.Type)), ResourceName: acl.Name,
				ResourcePatternType: kmsg.ACLResourcePatternType(kafka.WirePatterns.ID(acl.Pattern)),
			})
		}
		response.Resources[place].ACLs = append(response.Resources[place].ACLs, kmsg.DescribeACLsResponseResourceACL{
			Principal: acl.Principal, Host: acl.Host,
			Operation: kmsg.ACLOperation(kafka.WireOperations.ID(acl.Operation)), PermissionType: kmsg.ACLPermissionType(kafka.WirePermissions.ID(acl.Permission)),
		})
	}
}

// fits is Kafka's filter. Only the pattern MATCH looks behind a name: ALL, User:* and the host * stand for themselves.
func fits(filter *kmsg.DescribeACLsRequest, acl kafka.ACL) bool {
	nameFits := fitsText(filter.ResourceName, acl.Name) && fitsEnum(kafka.WirePatterns, int8(filter.ResourcePatternType), acl.Pattern)
	if name := filter.ResourceName; filter.ResourcePatternType == kmsg.ACLResourcePatternTypeMatch {
		nameFits = name == nil || acl.Pattern == kafka.Prefixed && strings.HasPrefix(*name, acl.Name) ||
			acl.Pattern == kafka.Literal && (acl.Name == *name || acl.Name == kafka.Wildcard)
	}
	return nameFits && fitsText(filter.Principal, acl.Principal) && fitsText(filter.Host, acl.Host) &&
		fitsEnum(kafka.WireResourceTypes, int8(filter.ResourceType), acl.Type) &&
		fitsEnum(kafka.WireOperations, int8(filter.Operation), acl.Operation) &&
		fitsEnum(kafka.WirePermissions, int8(filter.PermissionType), acl.Permission)
}

func fitsText(wanted *string, text string) bool {
	return wanted == nil || *wanted == text
}

func fitsEnum[S ~string](enum kafka.Enum[S], wanted int8, word S) bool {
	const anyOfThem = 1
	return wanted == anyOfThem || enum.Word(wanted) == word
}

func (c call) describeQuotas(request *kmsg.DescribeClientQuotasRequest, response *kmsg.DescribeClientQuotasResponse) {
	asked := len(request.Components)
	if len(distinct(request.Components, func(part kmsg.DescribeClientQuotasRequestComponent) string { return part.EntityType })) < asked {
		response.ErrorCode, response.ErrorMessage = kerr.InvalidRequest.Code, new("The filter has a type of entity twice.")
		return
	}
	response.Entries = []kmsg.DescribeClientQuotasResponseEntry{} // Null would mean an error.
	for _, quota := range c.Image.Quotas.Sorted() {
		if quota.Foreign != "" || !fitsQuota(request, quota.Parts()) {
			continue
		}
		var entry kmsg.DescribeClientQuotasResponseEntry
		for _, part := range quota.Parts() {
			entity := kmsg.DescribeClientQuotasResponseEntryEntity{Type: part.Type}
			if !part.Default {
				entity.Name = &part.Name
			}
			entry.Entity = append(entry.Entity, entity)
		}
		for _, key := range quota.Values.Keys() {
			entry.Values = append(entry.Values, kmsg.DescribeClientQuotasResponseEntryValue{Key: key.Wire(), Value: quota.Values[key]})
		}
		response.Entries = append(response.Entries, entry)
	}
}

func fitsQuota(filter *kmsg.DescribeClientQuotasRequest, parts []kafka.QuotaPart) bool {
	for _, wanted := range filter.Components {
		if !slices.ContainsFunc(parts, func(part kafka.QuotaPart) bool {
			return part.Type == wanted.EntityType && (wanted.MatchType == kmsg.QuotasMatchTypeAny || part == kafka.QuotaPartOf(part.Type, wanted.Match))
		}) {
			return false
		}
	}
	return !filter.Strict || len(parts) == len(filter.Components)
}

// describeScramUsers tells what a broker does: names, mechanisms and iterations.
func (c call) describeScramUsers(request *kmsg.DescribeUserSCRAMCredentialsRequest, response *kmsg.DescribeUserSCRAMCredentialsResponse) {
	users := c.Image.ScramUsers
	if len(request.Users) > 0 {
		users = nil
		for _, asked := range distinct(request.Users, func(user kmsg.DescribeUserSCRAMCredentialsRequestUser) string { return user.Name }) {
			user := kafka.ScramUser{Name: asked.Name}
			if at, found := slices.BinarySearchFunc(c.Image.ScramUsers, user, func(a, b kafka.ScramUser) int { return strings.Compare(a.Name, b.Name) }); found {
				user = c.Image.ScramUsers[at]
			}
			users = append(users, user)
		}
	}
	for _, user := range users {
		result := kmsg.DescribeUserSCRAMCredentialsResponseResult{User: user.Name}
		if user.Credentials == nil {
			result.ErrorCode = kerr.ResourceNotFound.Code
		}
		for _, credential := range user.Credentials {
			result.CredentialInfos = append(result.CredentialInfos, kmsg.DescribeUserSCRAMCredentialsResponseResultCredentialInfo{
				Mechanism: kafka.WireScramMechanisms.ID(credential.Mechanism), Iterations: int32(credential.Iterations), //nolint:gosec // It was read from 32 bits.
			})
		}
		response.Results = append(response.Results, result)
	}
}
