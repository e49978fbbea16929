package finder

import "testing"

func TestRank(t *testing.T) {
	for _, c := range []struct {
		text, name string
		want       rank
	}{
		{"orders", "orders", same},
		{"ÉTÉ", "été", sameButForCase},
		{"orders", "orders.eu", atStart},
		{"orders", "backorders.orders", atWord},
		{"orders", "éorders", inside},
		{"a", "baa", inside},
		{"eu orders", "orders.eu", atWord},
		{"eu orders", "orders.us", absent},
		{"", "", absent},
	} {
		if got := newHits(c.text).rank(c.name); got != c.want {
			t.Errorf("%q in %q has the rank %d, want %d", c.text, c.name, got, c.want)
		}
	}
}
