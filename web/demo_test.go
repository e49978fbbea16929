package web

import "testing"

// The parts share a demo, since its history takes seconds to play.
func TestWhatTheDemoOffersWorks(t *testing.T) {
	t.Parallel()
	demo := must(OpenDemo(t.Context(), errorsFail(t)))
	address := serve(t, demo.Console, demo.Close)
	for name, part := range map[string]func(*testing.T, *site, *Demo){
		"a client to check": demoHasAClientToCheck, "a reset to apply": demosResetCanBeApplied, "messages in each format": demoHasMessagesInEachFormat,
	} {
		t.Run(name, func(t *testing.T) { part(t, &site{Console: demo.Console, t: t, url: address}, demo) })
	}
}
