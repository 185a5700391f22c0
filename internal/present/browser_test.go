package present

import (
	"bytes"
	"encoding/json"
	"fmt"
	"html"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"regexp"
	"sync/atomic"
	"testing"

	"reprobe/internal/report"
	"reprobe/internal/testutil/testbed"
)

// probe measures the report in a frame as narrow as a phone, and leaves its answer in the title.
const probe = `<iframe src="/report" width="390" height="800" onload="measure(this.contentWindow)"></iframe><script>
function measure(page) {
  const doc = page.document
  const luminance = colour => colour.match(/[\d.]+/g).slice(0, 3)
    .map(c => (c /= 255) <= 0.04045 ? c / 12.92 : ((c + 0.055) / 1.055) ** 2.4)
    .reduce((sum, c, i) => sum + c * [0.2126, 0.7152, 0.0722][i], 0)
  const back = e => { const c = page.getComputedStyle(e).backgroundColor; return c == 'rgba(0, 0, 0, 0)' ? back(e.parentElement) : c }
  const contrast = e => {
    const pair = [luminance(page.getComputedStyle(e).color), luminance(back(e))]
    return (Math.max(...pair) + 0.05) / (Math.min(...pair) + 0.05)
  }
  document.title = JSON.stringify({
    Background: luminance(back(doc.body)),
    Contrast: Math.min(...[...doc.body.querySelectorAll('*')].map(contrast)),
    Overflow: doc.documentElement.scrollWidth - doc.documentElement.clientWidth,
    Payload: doc.querySelector('pre').textContent,
    Injected: doc.querySelectorAll('script, img').length + (page.injected ? 1 : 0),
    CurveWidth: doc.querySelector('.curve').getBoundingClientRect().width,
    EvidenceMarked: back(doc.querySelector('.evidence')) != back(doc.body),
  })
}</script>`

func TestInABrowser(t *testing.T) {
	if testing.Short() {
		t.Skip("starts a browser")
	}
	chromium, err := exec.LookPath("chromium")
	if err != nil {
		testbed.Missing(t, "chromium is not installed")
	}
	const attack = `</pre><script>injected = true</script><img src="/beacon" onerror="injected = true">`
	// The escaping must hold without the policy too, which some viewers drop.
	page := regexp.MustCompile(`<meta http-equiv[^>]*>`).ReplaceAllString(render(t, report.HTML, campaign(attack)), "")
	var otherRequests atomic.Int64
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Content-Type", "text/html")
		switch r.URL.Path {
		case "/":
			fmt.Fprint(w, "<title></title>"+probe)
		case "/report":
			fmt.Fprint(w, page)
		case "/favicon.ico":
		default:
			otherRequests.Add(1)
		}
	}))
	defer server.Close()

	for scheme, name := range []string{"dark", "light"} {
		args := []string{
			"--headless", "--disable-gpu", "--disable-quic", "--no-first-run", "--disable-background-networking", "--disable-component-update", "--disable-sync",
			"--no-proxy-server", "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1", "--user-data-dir=" + t.TempDir(),
			fmt.Sprintf("--blink-settings=preferredColorScheme=%d", scheme), "--dump-dom", server.URL,
		}
		if os.Geteuid() == 0 {
			args = append(args, "--no-sandbox") // it does not start as root otherwise
		}
		dom, err := exec.CommandContext(t.Context(), chromium, args...).Output()
		if err != nil {
			t.Fatal(err)
		}
		_, title, _ := bytes.Cut(dom, []byte("<title>"))
		title, _, _ = bytes.Cut(title, []byte("</title>"))
		var seen struct {
			Background, Contrast, Overflow, CurveWidth float64
			Payload                                    string
			Injected                                   int
			EvidenceMarked                             bool
		}
		if err := json.Unmarshal([]byte(html.UnescapeString(string(title))), &seen); err != nil {
			t.Fatalf("%v in %s", err, dom)
		}
		if (seen.Background < 0.1) != (name == "dark") || seen.Contrast < 4.5 || seen.Overflow > 0 || seen.CurveWidth < 200 || !seen.EvidenceMarked {
			t.Errorf("%s: it looks wrong: %+v", name, seen)
		}
		if seen.Payload != "keep<U+200B>"+attack || seen.Injected > 0 || otherRequests.Load() > 0 {
			t.Errorf("%s: the payload is not inert: %+v, and %d requests", name, seen, otherRequests.Load())
		}
	}
}
