package clusters

// Decrypted says how the key suits the stored logins of clusters and registries: it names the clusters with one that
// it doesn't open, and counts those that it does.
func (s *Service) Decrypted() (locked []string, opened int) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, m := range s.members {
		var readable []bool
		if len(m.stored.Secrets) > 0 {
			readable = append(readable, m.client != nil)
		}
		if r := s.registries[m.Name]; r != nil && len(r.sealed) > 0 {
			readable = append(readable, r.client != nil)
		}
		before := opened
		for _, is := range readable {
			if is {
				opened++
			}
		}
		if opened-before < len(readable) {
			locked = append(locked, m.Name)
		}
	}
	return locked, opened
}
