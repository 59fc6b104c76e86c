// Package browser drives headless Chromium for tests. Every method fails the test if it cannot do its job.
package browser

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"sync"
	"testing"
	"time"

	"github.com/chromedp/cdproto/emulation"
	"github.com/chromedp/chromedp"

	"groupshare/internal/lab"
)

// patience is for a loaded machine.
const patience = 2 * time.Minute

// Browser is one Chromium with one tab.
type Browser struct {
	t   testing.TB
	ctx context.Context

	mu     sync.Mutex
	errors []string
}

// Start runs the chromium on PATH until the test ends. It can reach only loopback.
func Start(t testing.TB) *Browser {
	t.Helper()
	program, err := exec.LookPath("chromium")
	if err != nil {
		t.Fatalf("%v: run scripts/install-chromium", err)
	}
	ctx, stop := chromedp.NewExecAllocator(context.Background(), append(chromedp.DefaultExecAllocatorOptions[:],
		chromedp.ExecPath(program), chromedp.WSURLReadTimeout(patience), chromedp.DisableGPU,
		chromedp.Flag("no-sandbox", os.Geteuid() == 0), // Chromium refuses to run as root otherwise
		chromedp.Flag("disable-quic", true), chromedp.Flag("disable-component-update", true), chromedp.Flag("no-proxy-server", true),
		chromedp.Flag("host-resolver-rules", "MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"),
	)...)
	ctx, closeTab := chromedp.NewContext(ctx)
	t.Cleanup(func() { closeTab(); stop() })
	if err := chromedp.Do(ctx); err != nil {
		t.Fatalf("starting Chromium: %v", err)
	}
	b := &Browser{t: t, ctx: ctx}
	messages := chromedp.Console(ctx)
	go func() {
		for m, err := range messages {
			if err != nil {
				return
			}
			if m.IsException() || m.Type == "error" || m.Type == "warning" {
				b.mu.Lock()
				b.errors = append(b.errors, m.Text+" "+m.URL)
				b.mu.Unlock()
			}
		}
	}()
	b.Emulate(1280, 800, "light")
	return b
}

// ConsoleErrors returns the errors and warnings of the console since the last call.
func (b *Browser) ConsoleErrors() []string {
	b.mu.Lock()
	defer b.mu.Unlock()
	errors := b.errors
	b.errors = nil
	return errors
}

func run[T any](b *Browser, what string, action chromedp.Action[T]) T {
	b.t.Helper()
	ctx, cancel := context.WithTimeout(b.ctx, patience)
	defer cancel()
	result, err := chromedp.Run(ctx, action)
	if err != nil {
		b.t.Fatalf("%s: %v", what, err)
	}
	return result
}

// Emulate sets the size of the window, and the colour scheme: light or dark.
func (b *Browser) Emulate(width, height int64, scheme string) {
	b.t.Helper()
	run(b, "sizing the window", chromedp.EmulateViewport(width, height))
	media := emulation.SetEmulatedMediaParams{Features: []*emulation.MediaFeature{{Name: "prefers-color-scheme", Value: scheme}}}
	if _, err := chromedp.Call(b.ctx, emulation.SetEmulatedMedia, media); err != nil {
		b.t.Fatal(err)
	}
}

// Open loads a page.
func (b *Browser) Open(url string) {
	b.t.Helper()
	run(b, "opening "+url, chromedp.Navigate(url))
}

// Click clicks the element that a CSS selector finds.
func (b *Browser) Click(selector string) {
	b.t.Helper()
	run(b, "clicking "+selector, chromedp.Click(chromedp.CSS(selector)))
}

// DoubleClick clicks the element that a CSS selector finds, and the same spot again once an expression is true.
func (b *Browser) DoubleClick(selector, between string) {
	b.t.Helper()
	b.Await(fmt.Sprintf("document.querySelector(%q)", selector))
	spot := run(b, "finding "+selector, chromedp.Evaluate[[2]float64](fmt.Sprintf(`(element => {
		element.scrollIntoView({block: "center", behavior: "instant"});
		const box = element.getBoundingClientRect();
		return [box.x + box.width / 2, box.y + box.height / 2];
	})(document.querySelector(%q))`, selector)))
	run(b, "clicking "+selector, chromedp.MouseClickXY(spot[0], spot[1]))
	b.Await(between)
	run(b, "clicking again", chromedp.MouseClickXY(spot[0], spot[1], chromedp.ClickCount(2)))
}

// Type types into the element that a CSS selector finds. "\r" is the Enter key.
func (b *Browser) Type(selector, text string) {
	b.t.Helper()
	run(b, "typing into "+selector, chromedp.SendKeys(chromedp.CSS(selector), text))
}

// Eval returns the value of a JavaScript expression, as text.
func (b *Browser) Eval(expression string) string {
	b.t.Helper()
	return run(b, expression, chromedp.Evaluate[string]("String("+expression+")"))
}

// Await waits until a JavaScript expression is true, also across a change of page.
func (b *Browser) Await(expression string) {
	b.t.Helper()
	err := lab.Wait(b.ctx, expression, func() error {
		text, err := chromedp.Run(b.ctx, chromedp.Evaluate[string](
			fmt.Sprintf(`document.readyState === "complete" && (%s) ? "" : "the page says: " + document.body.innerText`, expression)))
		if err == nil && text != "" {
			err = fmt.Errorf("%.3000s", text)
		}
		return err
	})
	if err != nil {
		b.t.Fatal(err)
	}
}

// AwaitText waits until the element that a CSS selector finds holds some text.
func (b *Browser) AwaitText(selector, text string) {
	b.t.Helper()
	b.Await(fmt.Sprintf("document.querySelector(%q)?.textContent.includes(%q)", selector, text))
}

// SignIn signs in to the dashboard at url with a token.
func (b *Browser) SignIn(url, token string) {
	b.t.Helper()
	b.Open(url + "/signin")
	b.Type("[name=token]", token+"\r")
	b.Await(`document.querySelector("#pulse")`)
}

// Screenshot writes the whole page to a PNG file.
func (b *Browser) Screenshot(file string) {
	b.t.Helper()
	if err := os.WriteFile(file, run(b, "taking a screenshot", chromedp.FullScreenshot(100)), 0o644); err != nil {
		b.t.Fatal(err)
	}
}
