package front

import (
	"bytes"
	"slices"
	"strings"

	"golang.org/x/net/html"
)

// linkAttributes hold an address that a browser follows or loads.
var linkAttributes = []string{"href", "src", "action", "formaction"}

// prefixLinks puts the prefix on the paths in a page's tags. It reads the page as a browser does, so that
// text, comments and the values of fields stay as they are, whatever they look like.
func prefixLinks(prefix string, page []byte) []byte {
	out := make([]byte, 0, len(page)+len(page)/8)
	tokens := html.NewTokenizer(bytes.NewReader(page))
	for {
		kind := tokens.Next()
		start := len(out)
		// Reading a token changes its raw bytes, so they are copied first.
		out = append(out, tokens.Raw()...)
		switch raw := out[start:]; {
		case kind == html.ErrorToken:
			return out
		case kind != html.StartTagToken && kind != html.SelfClosingTagToken:
		case bytes.HasPrefix(raw, []byte("<noscript")):
			tokens.NextIsNotRawText()
		case bytes.IndexByte(raw, '/') >= 0:
			if tag := tokens.Token(); prefixTag(prefix, &tag) {
				out = append(out[:start], tag.String()...)
			}
		}
	}
}

func prefixTag(prefix string, tag *html.Token) (changed bool) {
	reloads := tag.Data == "meta" && slices.Contains(tag.Attr, html.Attribute{Key: "http-equiv", Val: "refresh"})
	for i, attribute := range tag.Attr {
		if slices.Contains(linkAttributes, attribute.Key) {
			tag.Attr[i].Val = prefixed(prefix, attribute.Val)
		} else if reloads && attribute.Key == "content" {
			if delay, address, found := strings.Cut(attribute.Val, "url="); found {
				tag.Attr[i].Val = delay + "url=" + prefixed(prefix, address)
			}
		}
		changed = changed || tag.Attr[i].Val != attribute.Val
	}
	return changed
}
