package web

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/chromedp/chromedp"

	"kastellan/kafka/kafkatest"
)

func TestAnAdminUploadsStores(t *testing.T) {
	s := fakeSite(t)
	b := newBrowser(t, s.url)
	broker := kafkatest.Shared(t, kafkatest.Encrypted)
	properties := broker.ListenerProperties(kafkatest.MutualTLS)
	var seen strings.Builder
	look := func(selector string, texts ...string) {
		t.Helper()
		b.see(selector, texts...)
		seen.WriteString(b.evaluate("document.documentElement.outerHTML"))
	}
	upload := func(field string, paths ...string) {
		b.do(chromedp.SetUploadFiles(chromedp.CSS("[name="+field+"]"), paths))
	}
	b.signIn("admin", password)
	b.open("/admin/new-cluster")
	b.fill("[name=name]", "secure")
	b.fill("[name=properties]", pasted(properties))
	upload("truststore", broker.File("trust.jks"))
	b.follow("#save")
	look("#field-problem", "upload the key store")
	upload("keystore", broker.File("ca.pem"))
	b.follow("#test")
	look("#field-problem", "The key store has no private key")
	b.inspect("stores-refused")
	upload("keystore", broker.File("client.jks"))
	b.follow("#test")
	look("#trial", "Connected", kafkatest.ClientSubject)
	b.follow("#save")
	look("main", "Connected")

	b.follow("#settings")
	look("#connection", "Stored: "+kafkatest.ClientSubject, "Test authority")
	b.inspect("stores-settings")
	b.click("[name=drop-keystore]")
	b.follow("#test")
	look("#trial", "wants a client certificate")
	b.follow("#save")
	look("main", "Certificate refused")

	dir := t.TempDir()
	key, chain := filepath.Join(dir, "key.pem"), filepath.Join(dir, "chain.pem")
	s.check(os.WriteFile(key, []byte(broker.Client.KeyPEM()), 0o600))
	s.check(os.WriteFile(chain, []byte(broker.Client.ChainPEM()), 0o600))
	b.follow("#settings")
	upload("keystore", chain, key)
	b.follow("#save")
	look("main", "Connected")
	b.open("/audit")
	look("main", "edited the connection of secure")
	for _, secret := range []string{kafkatest.StorePassword, kafkatest.KeyPassword, "PRIVATE KEY", strings.Split(broker.Client.KeyPEM(), "\n")[2]} {
		if strings.Contains(seen.String(), secret) {
			t.Errorf("a page shows %s", secret)
		}
	}
}
