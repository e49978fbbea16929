package accounts

import (
	"context"
	"net/netip"
	"strings"
	"time"

	"kastellan/handlers/service"
	"kastellan/kafka/usertext"
)

// After this many failed logins, one more is allowed in each pause.
const (
	accountFailures = 5
	accountPause    = 30 * time.Second
	addressFailures = 30
	addressPause    = 5 * time.Second
)

// networkOf is what an address's failures are counted by. Whoever has one IPv6 address can use all of its /64.
func networkOf(address string) string {
	ip, err := netip.ParseAddr(address)
	if err != nil {
		return address
	}
	if ip = ip.Unmap(); ip.Is4() {
		return ip.String()
	}
	return netip.PrefixFrom(ip, 64).Masked().String()
}

// tryPassword is checkPassword with failures slowed.
func (s *Service) tryPassword(ctx context.Context, name, address, password, hash string) (bool, error) {
	account := strings.ToLower(name)
	refund, err := s.chargeAttempt(account, address)
	if err != nil {
		return false, err
	}
	right, err := s.checkPassword(ctx, password, hash)
	if right {
		refund()
		s.byAccount.Forget(account)
	}
	return right, err
}

// chargeAttempt returns the address's refund. An attempt that it refuses isn't audited, or
// anyone could fill the disk.
func (s *Service) chargeAttempt(account, address string) (refund func(), err error) {
	now := s.db.Now()
	refund, wait := s.byAddress.Charge(networkOf(address), now)
	if wait == 0 {
		if _, wait = s.byAccount.Charge(account, now); wait > 0 {
			refund()
		}
	}
	if wait > 0 {
		return nil, tooManyAttempts(wait)
	}
	return refund, nil
}

func tooManyAttempts(wait time.Duration) error {
	return service.Errorf(service.TooMany, "too many failed attempts; try again in %s", usertext.Count(int(wait/time.Second)+1, "second"))
}

// returnLimits slow failed returns from the provider. A whole office can have one address, so each kind is counted apart.
type returnLimits struct {
	// stray are of no sign-in that the browser has begun, as any web page can cause them, and begun are the others. Both go by address.
	stray, begun *service.Throttle
	// turnedAway are of people whom the provider vouches for and the console doesn't let in. They go by subject.
	turnedAway *service.Throttle
}

func newReturnLimits() returnLimits {
	limit := func() *service.Throttle { return service.NewThrottle(addressFailures, addressPause) }
	return returnLimits{limit(), limit(), limit()}
}
