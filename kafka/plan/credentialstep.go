package plan

import (
	"cmp"
	"fmt"
	"slices"

	"kastellan/kafka"
)

// The kinds of credential.
const (
	KindScramUser Kind = "scram-user"
	KindToken     Kind = "delegation-token"
)

// These are the actions on credentials, besides Create and Delete.
const (
	Rotate Action = "rotate"
	Renew  Action = "renew"
	Expire Action = "expire"
)

// The forms of credentials. A creation is of either kind.
const (
	CreationForm Form = "creation"
	RotationForm Form = "rotation"
	DeletionForm Form = "deletion"
	RenewalForm  Form = "renewal"
	ExpiryForm   Form = "expiry"
)

// Credential is what a step does to one of a user's mechanisms, or to a token. It holds no secret.
type Credential struct {
	// Principal is who the credential logs in as.
	Principal     string                `json:"principal"`
	Scram         kafka.ScramCredential `json:"scram,omitzero"`
	Renewers      []string              `json:"renewers,omitempty"`
	MaxLifeMillis int64                 `json:"max_life_ms,omitempty"`
	// TakesAdmin is set for a super user's.
	TakesAdmin bool `json:"takes_admin,omitempty"`
}

// CredentialOptions are what a person asks of a new password or token. A zero field is left to Kafka, or stays as it is.
type CredentialOptions struct {
	Mechanisms    []kafka.ScramMechanism `json:"mechanisms,omitempty"`
	Iterations    int                    `json:"iterations,omitempty"`
	Renewers      []string               `json:"renewers,omitempty"`
	MaxLifeMillis int64                  `json:"max_life_ms,omitempty"`
}

// AboutCredential reports whether the request is about a SCRAM user or a delegation token.
func (r Request) AboutCredential() bool {
	return r.Kind == KindScramUser || r.Kind == KindToken
}

// MakesToken reports whether the request is for a new token. Its Name is then the owner, who may have many.
func (r Request) MakesToken() bool {
	return r.Kind == KindToken && r.Form == CreationForm
}

func (r Request) options() CredentialOptions {
	return *cmp.Or(r.Options, &CredentialOptions{})
}

func credentialInWords(kind Kind, name string, isNew bool) string {
	switch name = kafka.Visible(name); {
	case kind == KindScramUser:
		return "SCRAM user " + name
	case isNew:
		return "a delegation token for " + name
	}
	return "delegation token " + name
}

func (s Step) credentialString() string {
	if s.Kind == KindScramUser {
		return fmt.Sprintf("%s the %s password of user %s", s.Action, s.Credential.Scram.Mechanism, kafka.Visible(s.Name))
	}
	return string(s.Action) + " " + credentialInWords(s.Kind, s.Name, s.Action == Create)
}

// MakesSecret reports whether the step leaves a password or an HMAC to be shown.
func (s Step) MakesSecret() bool {
	return s.Credential != nil && (s.Action == Create || s.Action == Rotate)
}

// TakesAdmin reports whether only an admin may propose and apply the plan.
func (p *Plan) TakesAdmin() bool {
	return slices.ContainsFunc(p.Steps, func(s Step) bool { return s.Credential != nil && s.Credential.TakesAdmin })
}

// CredentialDiff is one SCRAM user or delegation token.
type CredentialDiff = TopicDiff

// credentialDiffs joins the steps of a kind, since a plan is about one credential.
func (p *Plan) credentialDiffs(kind Kind) []CredentialDiff {
	var diffs []CredentialDiff
	for _, step := range p.Steps {
		if step.Kind != kind {
			continue
		}
		verdict := step.verdict()
		if step.Action == Expire {
			verdict = Removed
		}
		if diffs == nil {
			diffs = []CredentialDiff{{Name: step.Name, Verdict: verdict}}
		} else if diffs[0].Verdict != verdict {
			diffs[0].Verdict = Changed
		}
		diffs[0].Rows = append(diffs[0].Rows, step.ownDiff().Rows...)
	}
	return diffs
}
