package config

import "kastellan/kafka/replicas"

func (r *reader) throttle(p pair) *int64 {
	text := r.text(p)
	rate, err := replicas.ParseRate(text)
	if text != "" && err != nil {
		r.fail(p.value, "in %s, %v", p.name, err)
	}
	return &rate
}
