package apply

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"kastellan/kafka"
	"kastellan/kafka/cluster"
	"kastellan/kafka/conn"
	"kastellan/kafka/plan"
)

// NewPassword has 130 random bits in capitals and digits, which need no quoting in JAAS, properties or a shell.
func NewPassword() conn.Secret {
	return conn.Secret(rand.Text())
}

// Written is what a step on a credential has left.
type Written struct {
	Detail string
	// Token is the one that was made or renewed.
	Token kafka.DelegationToken
	// Secret is the password or the HMAC that now logs in.
	Secret conn.Secret
}

// HadNoEffect reports whether an error of Credential means that the cluster is as it was. After any other it may not be.
func HadNoEffect(err error) bool {
	_, unsent := errors.AsType[*cluster.Unsent](err)
	return cluster.Refused(err) || unsent
}

type credentialRun struct {
	cluster *cluster.Client
	plan.Step
	patience Patience
}

// Credential carries out one step on a SCRAM user or a delegation token, and reads it back. The caller journals it,
// since a secret must not pass through a Journal, and has the cluster's turn.
func Credential(ctx context.Context, c *cluster.Client, step plan.Step, password conn.Secret, patience Patience) (Written, error) {
	r := credentialRun{c, step, patience}
	switch {
	case step.Kind == plan.KindScramUser && step.Action == plan.Delete:
		err := c.DeleteScramCredential(ctx, step.Name, step.Credential.Scram.Mechanism)
		return r.confirm(ctx, err, func() error { return r.listsIterations(ctx, 0) })
	case step.Kind == plan.KindScramUser:
		return r.setPassword(ctx, password)
	case step.Action == plan.Create:
		return r.createToken(ctx)
	case step.Action == plan.Renew:
		return r.renewToken(ctx)
	}
	return r.expireToken(ctx, step.Name)
}

var errNotShown = errors.New("the brokers don't show it yet")

func await(ctx context.Context, patience time.Duration, shows func() error) (err error) {
	poll(ctx, patience, func() bool {
		err = shows()
		return err == nil
	})
	return err
}

// confirm reads back a call that ended with sent. What the controller has accepted is done, even if the brokers lag.
func (r credentialRun) confirm(ctx context.Context, sent error, shows func() error) (Written, error) {
	switch {
	case HadNoEffect(sent):
		return Written{}, sent
	case sent == nil:
		if err := await(ctx, r.patience.Accepted, shows); err != nil {
			return Written{Detail: fmt.Sprintf("the cluster accepted this, but it could not be read back: %v", err)}, nil
		}
		return Written{}, nil
	case await(ctx, r.patience.Doubted, shows) != nil:
		return Written{}, fmt.Errorf("the cluster gave no clear answer: %w", sent)
	}
	return Written{Detail: fmt.Sprintf("the call had no clear answer (%v), but the cluster shows that it was done", sent)}, nil
}

func (r credentialRun) listsIterations(ctx context.Context, iterations int) error {
	users, err := r.cluster.ScramUsers(ctx)
	switch {
	case err != nil:
		return err
	case users.Obstacle.Exists():
		return errors.New(users.Obstacle.Message)
	case users.Named(r.Name).Iterations(r.Credential.Scram.Mechanism) != iterations:
		return errNotShown
	}
	return nil
}

// setPassword reads back by logging in where it can, since a listing looks the same with any password.
func (r credentialRun) setPassword(ctx context.Context, password conn.Secret) (Written, error) {
	scram := r.Credential.Scram
	offered, known := r.cluster.ListenerMechanisms(ctx)
	logsIn := func() error { return r.cluster.TryPassword(ctx, r.Name, scram.Mechanism, password) }
	mayTry := !known || slices.Contains(offered, string(scram.Mechanism))
	if !mayTry {
		logsIn = func() error { return errors.New("the console's listener doesn't offer this mechanism") }
	}
	sent := r.cluster.SetScramCredential(ctx, r.Name, scram, password)
	shows := func() error { return r.listsIterations(ctx, scram.Iterations) }
	if sent != nil {
		shows = logsIn
	}
	written, err := r.confirm(ctx, sent, shows)
	if err != nil {
		return Written{}, err
	}
	if written.Secret = password; written.Detail != "" {
		return written, nil
	}
	written.Detail = "a test login with it worked"
	if !mayTry {
		written.Detail = "not tried, since " + logsIn().Error()
	} else if err := await(ctx, r.patience.Doubted, logsIn); err != nil {
		written.Detail = "the cluster accepted it, but a test login failed: " + err.Error()
	}
	return written, nil
}

func (r credentialRun) listsToken(ctx context.Context, id string, fits func(token kafka.DelegationToken, listed bool) bool) error {
	tokens, err := r.cluster.DelegationTokens(ctx)
	switch {
	case err != nil:
		return err
	case tokens.Obstacle.Exists():
		return errors.New(tokens.Obstacle.Message)
	case !fits(tokens.Find(id)):
		return errNotShown
	}
	return nil
}

// createToken leaves an unclear answer unclear: a listing can't tell which token would be this one.
func (r credentialRun) createToken(ctx context.Context) (Written, error) {
	token, hmac, err := r.cluster.CreateDelegationToken(ctx, r.Name, r.Credential.Renewers, r.Credential.MaxLifeMillis)
	if err != nil {
		return r.confirm(ctx, err, func() error { return errNotShown })
	}
	written, _ := r.confirm(ctx, nil, func() error { // Only a call that failed gives an error.
		return r.listsToken(ctx, token.ID, func(_ kafka.DelegationToken, listed bool) bool { return listed })
	})
	if hmac == "" {
		wrong := fmt.Sprintf("the broker made token %s for %s, who is the console or not the owner that was asked for, so it is not handed out", token.ID, kafka.Visible(token.Owner))
		if _, err := r.expireToken(ctx, token.ID); err != nil {
			return Written{}, errors.New(wrong + ", and it could not be expired: " + err.Error())
		}
		return Written{}, &cluster.Unsent{Err: errors.New(wrong + ", and has been expired")}
	}
	details := []string{"token " + token.ID + " " + lifeInWords(token), written.Detail}
	if asked := r.Credential.MaxLifeMillis; token.EndsAt.UnixMilli()-token.IssuedAt.UnixMilli() < asked {
		details = append(details, "the brokers' delegation.token.max.lifetime.ms allows no more")
	}
	if !token.Obeys(token.Requester) {
		details = append(details, "the brokers take the console for "+kafka.Visible(token.Requester)+", who is no renewer, so it can't renew or expire this token")
	}
	return Written{Detail: joined(details...), Token: token, Secret: hmac}, nil
}

func joined(details ...string) string {
	return strings.Join(slices.DeleteFunc(details, func(detail string) bool { return detail == "" }), "; ")
}

func lifeInWords(token kafka.DelegationToken) string {
	if token.ExpiresAt.Before(token.EndsAt) {
		return "expires at " + plan.Moment(token.ExpiresAt) + ", and can be renewed until " + plan.Moment(token.EndsAt)
	}
	return "expires at " + plan.Moment(token.ExpiresAt) + ", the end of its max life"
}

func (r credentialRun) renewToken(ctx context.Context) (Written, error) {
	var before, after kafka.DelegationToken
	if err := r.listsToken(ctx, r.Name, func(token kafka.DelegationToken, _ bool) bool { before = token; return true }); err != nil {
		return Written{}, &cluster.Unsent{Err: err}
	}
	expires, sent := r.cluster.RenewDelegationToken(ctx, r.Name)
	written, err := r.confirm(ctx, sent, func() error {
		return r.listsToken(ctx, r.Name, func(token kafka.DelegationToken, listed bool) bool {
			after = token
			return listed && (token.ExpiresAt.After(before.ExpiresAt) || sent == nil && token.ExpiresAt.Equal(expires))
		})
	})
	if sent == nil {
		after, after.ExpiresAt = before, expires
	}
	return Written{Detail: joined("the token now "+lifeInWords(after), written.Detail), Token: after}, err
}

func (r credentialRun) expireToken(ctx context.Context, id string) (Written, error) {
	return r.confirm(ctx, r.cluster.ExpireDelegationToken(ctx, id), func() error {
		return r.listsToken(ctx, id, func(_ kafka.DelegationToken, listed bool) bool { return !listed })
	})
}

// CredentialStanding says how things stand after an apply that didn't finish. Results are those of the steps that were started.
func CredentialStanding(steps []plan.Step, results []Result) string {
	if !slices.ContainsFunc(results, func(r Result) bool { return r.Outcome != Failed }) {
		return "The cluster is as it was"
	}
	switch first := steps[0]; {
	case first.Kind == plan.KindToken && first.Action == plan.Create:
		return "A token for " + kafka.Visible(first.Name) + " may exist whose HMAC nobody has. It is not asked for again: look for it among the tokens, and expire it"
	case first.Kind == plan.KindToken:
		return "The cluster may have done it all the same; the list of tokens shows how things stand"
	}
	words := map[plan.Action]map[Outcome]string{
		plan.Create: {Done: "has the new password", InDoubt: "may have been set", Failed: "is not set"},
		plan.Rotate: {Done: "has the new password", InDoubt: "has either the old password or the new one", Failed: "still has the old password"},
		plan.Delete: {Done: "is deleted", InDoubt: "may still log in", Failed: "still logs in"},
	}
	clauses, advice := make([]string, len(steps)), "Rotate the user, which gives all its mechanisms one password that is known, or create it again if it isn't listed"
	for i, step := range steps {
		outcome := Failed
		if i < len(results) {
			outcome = results[i].Outcome
		}
		clauses[i] = string(step.Credential.Scram.Mechanism) + " " + words[step.Action][outcome]
	}
	if steps[0].Action == plan.Delete {
		advice = "If the user is still listed, delete it again"
	}
	return fmt.Sprintf("For %s, %s. %s", kafka.Visible(steps[0].Name), strings.Join(clauses, ", and "), advice)
}
