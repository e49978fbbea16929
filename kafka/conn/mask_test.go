package conn_test

import (
	"strings"
	"testing"
	"time"

	"kastellan/kafka/conn"
)

// masks are texts with each secret between < and >.
var masks = []string{
	jaas(`username="a" password="<p\\"a;s=s w${x}>";`),
	jaas(`password='<a b>' username='a@b.example';`),
	jaas(`username=“a” password=“<a b>”;`),
	jaas(`username="a" password="<a b>;`),
	jaas(`username="a" password="<a"b>"`),
	jaas(`password = <a;b c> username=a;`),
	jaas(`clientId="a" clientSecret="<b>" tokenauth=true;`),
	jaas("\\\r\n  pass\\\r\n  word=\\\r\n  \"<a>\\\r\n  <b>\";\r\nacks=all"),
	jaas("\n  username=\"a\"\n  password=\"<b>\";\nacks=all"),
	"sasl.password=<a b >\nssl.key.password : <c>\nbearer.auth.token <d>\nMY_SECRET=<e>",
	`sasl.p\u0061ssword=<a>`,
	"basic.auth.user.info=<a:b>\nclient.id=c",
	"ssl.keystore.key=<-----BEGIN KEY----- >\\\n  <abc >\\\n  <-----END KEY----->\nacks=1",
	"ssl.keystore.key=<-----BEGIN KEY----->\n<ab/c+1==>\n<-----END KEY----->\nacks=1",
	"# sasl.password=<a>\n!token: <b>\n# the old password: <c>\n## secret <d>",
	"#sasl.jaas.config=a.PlainLoginModule required \\\n#  password=\"<a>\" \\\n#  username=\"b\";",
	"# ssl.keystore.key=<a>\\\n# <b c>\\\n# <d>\n# a comment",
	"sasl.password=\n#<a>\nacks=1",
	"sasl.password=\n<a:1234>\nacks=1",
	oneServer + "<Tr0ub4dor&3>\n",
	"bootstrap.servers=a:1, u:<p@s,s w>@b:2,SASL_PLAINTEXT://u:<p:/>@c:3",
	"schema.registry.url=https://u:<p>@localhost:1/a\n# see http://u:<p>@localhost",
	"client.id=<******2>\nsasl.password=<******1>\ngroup.id=*<******007>",
	"bootstrap.servers=token-broker:1,secret.example:2\nlocalhost:3\nbootstrap.server\nfoo=bar\n```",
	"# Ask for the password first; owner: ops@example.com\nnot a properties file",
}

var unmarked = strings.NewReplacer("<", "", ">", "")

func TestMask(t *testing.T) {
	for _, marked := range masks {
		text := unmarked.Replace(marked)
		masked, secrets := conn.Mask(text)
		if got := conn.Unmask(masked, secrets); got != text {
			t.Errorf("%q came back as %q", text, got)
		}
		for i := range secrets {
			secrets[i] = "<" + secrets[i] + ">"
		}
		if got := conn.Unmask(masked, secrets); got != marked {
			t.Errorf("got  %q\nwant %q", got, marked)
		}
	}
}

func TestUnmaskAfterAnEdit(t *testing.T) {
	masked, secrets := conn.Mask("a.password=one\nb.password=two")
	if masked != "a.password=******1\nb.password=******2" {
		t.Error(masked)
	}
	if got := conn.Unmask("x=******2;\ny=******3 ******0", secrets); got != "x=two;\ny=******3 ******0" {
		t.Error(got)
	}
}

func TestMaskKeepsUpWithLongTexts(t *testing.T) {
	for _, piece := range []string{`password="`, "password=a ", " ", "u:p@h:1,", "@", "a\n", "*1", `" `} {
		start := time.Now()
		conn.Mask("bootstrap.servers=password=a" + strings.Repeat(piece, 50_000/len(piece)) + "x")
		if took := time.Since(start); took > 10*time.Second {
			t.Errorf("%q took %v", piece, took)
		}
	}
}

func FuzzMask(f *testing.F) {
	const password = "Zq9Xv7Kw"
	for _, marked := range masks {
		f.Add(unmarked.Replace(marked))
	}
	f.Add(userStart + "sasl.password=" + password)
	f.Add(jaas("username=a \\\n password=" + password + ";"))
	f.Add(jaas(`password="a\\" b=` + password + `" username='a';`))
	f.Fuzz(func(t *testing.T, text string) {
		masked, secrets := conn.Mask(text)
		if got := conn.Unmask(masked, secrets); got != text {
			t.Errorf("masked as %q, came back as %q", masked, got)
		}
		settings, err := conn.FromPasted(text, nil)
		// A second copy may be anywhere, such as in the user name.
		if err == nil && strings.Contains(string(settings.Password), password) && strings.Count(text, password) == 1 && strings.Contains(masked, password) {
			t.Errorf("masked as %q", masked)
		}
	})
}
