package drift

// LookAgainAtOnce takes the pause out from before a second look.
func (s *Service) LookAgainAtOnce() {
	s.secondLook = 0
}
