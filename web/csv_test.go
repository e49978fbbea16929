package web

import (
	"net/http"
	"os"
	"path/filepath"
	"testing"

	"github.com/chromedp/chromedp"

	"kastellan/kafka/grants"
)

func (b *browser) chooseFile(name, content string) {
	b.t.Helper()
	path := filepath.Join(b.t.TempDir(), name)
	b.check(os.WriteFile(path, []byte(content), 0o600))
	b.do(chromedp.SetUploadFiles(chromedp.CSS("[name=file]"), []string{path}))
}

func TestAnUploadedCSVBecomesASpec(t *testing.T) {
	t.Parallel()
	s := fakeSite(t)
	s.save("shop", "topics:\n  - name: before\n")
	b := newBrowser(t, s.url)
	b.signIn("editor", password)
	b.open("/specs/shop/edit")
	b.fill(".cm-content", "topics:\n  - name: typed\n")

	b.chooseFile("broken.csv", "RTOPIC;carts\nTOPIC;carts;producer;3;1;User:shop\nACL;carts;Read;Describe;User:audit\n")
	b.see("[role=alert]", `"broken.csv" has errors, so it was not loaded`)
	b.see("#csv-upload", "Line 2:1 of the file", "recreate: true", "Line 3:16 of the file", "put quotes around the list")
	b.see(".cm-content", "name: typed")
	b.inspect("csv-refused")

	b.chooseFile("Shop.CSV", "\ufeffKind;Name;Permissions;;;\r\n# Open carts;;;;;\r\nTOPIC;carts;producer;3;1;User:shop\r\nACL;carts-*;\"Read;Describe\";User:audit;;\r\n")
	b.see("#csv-upload", "Shop.CSV was converted", "Line 4:5 of the file", "as plain text")
	b.see(".cm-content", "# Open carts - name: carts partitions: 3")
	b.see("#preview", "+6 added")
	b.inspect("csv-converted")
	b.follow("#save")
	b.open("/specs/shop")
	b.see("main", "# Open carts", "operations: [read, describe]")
}

func TestSaveShowsAConvertedCSVFirst(t *testing.T) {
	t.Parallel()
	s := fakeSite(t)
	b := newBrowser(t, s.url)
	b.withoutScripts()
	b.signIn("editor", password)
	b.open("/editor")
	b.fill("[name=name]", "shop")
	b.chooseFile("rows.txt", "RTOPIC,carts\n")
	b.follow("#save")
	b.see("#csv-upload", "Nothing is saved yet")
	api := s.script(grants.Editor)
	api.get("/api/v1/specs/shop").want(t, http.StatusNotFound)
	b.follow("#save")
	api.get("/api/v1/specs/shop").want(t, http.StatusOK, `name: carts\n    disabled: true`)
}

func TestCSVSentAsASpecIsNamed(t *testing.T) {
	t.Parallel()
	s := fakeSite(t)
	const rows = "TOPIC,carts,producer,3,1,User:shop\n"
	s.script(grants.Editor).send(http.MethodPut, "/api/v1/specs/shop", rows).want(t, http.StatusUnprocessableEntity, "looks like CSV", "Upload a file")
	s.signedIn(grants.Editor).form("/specs", map[string][]string{"name": {"shop"}, "text": {rows}}).want(t, http.StatusUnprocessableEntity, "looks like CSV")
}
