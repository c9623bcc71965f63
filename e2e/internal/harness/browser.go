package harness

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/chromedp/cdproto/browser"
	"github.com/chromedp/cdproto/input"
	"github.com/chromedp/cdproto/page"
	"github.com/chromedp/chromedp"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// browserPatience bounds each step, on a machine that may be very busy.
const browserPatience = time.Minute

// A Browser is a tab of headless Chromium. An error in its console fails the test,
// and so does an uncaught exception, a failed request or a breach of the page's policy.
type Browser struct {
	t        testing.TB
	tab      context.Context
	site     string
	expected []string
}

// NewBrowser starts a browser for the server at address, which is HOST:PORT or a URL. It trusts any certificate.
func NewBrowser(t testing.TB, address string) *Browser {
	t.Helper()
	options := []chromedp.ExecAllocatorOption{
		chromedp.ExecPath(Need(t, "chromium", "chromium-browser", "google-chrome")),
		chromedp.Flag("no-sandbox", os.Geteuid() == 0), // it does not start as root otherwise
		chromedp.Flag("host-resolver-rules", "MAP * ~NOTFOUND, EXCLUDE 127.0.0.1, EXCLUDE localhost"),
		chromedp.StartTimeout(browserPatience),
		chromedp.WindowSize(1440, 900),
	}
	for _, name := range []string{
		"headless", "hide-scrollbars", "disable-gpu", "disable-dev-shm-usage", "no-first-run", "ignore-certificate-errors",
		"disable-quic", "disable-background-networking", "disable-component-update", "disable-sync",
	} {
		options = append(options, chromedp.Flag(name, true))
	}
	program, stop := chromedp.NewExecAllocator(context.Background(), options...)
	t.Cleanup(stop)
	tab, closeTab := chromedp.NewContext(program)
	require.NoError(t, chromedp.Do(tab), "starting the browser")
	if !strings.Contains(address, "://") {
		address = "http://" + address
	}
	b := &Browser{t: t, tab: tab, site: address}

	console, complaints := chromedp.Console(tab), make(chan []string)
	go func() {
		var texts []string
		for m := range console {
			if m.Type == chromedp.ConsoleError || m.IsException() {
				texts = append(texts, m.Text+" "+m.URL)
			}
		}
		complaints <- texts
	}()
	t.Cleanup(func() {
		closeTab()
		assert.Empty(t, slices.DeleteFunc(<-complaints, b.expects), "the browser's console")
	})
	return b
}

// Expect allows the errors in the console that contain text.
func (b *Browser) Expect(text string) { b.expected = append(b.expected, text) }

func (b *Browser) expects(complaint string) bool {
	return slices.ContainsFunc(b.expected, func(text string) bool { return strings.Contains(complaint, text) })
}

func try[T any](b *Browser, action chromedp.Action[T]) (T, error) {
	ctx, cancel := context.WithTimeout(b.tab, browserPatience)
	defer cancel()
	return chromedp.Run(ctx, action)
}

func step[T any](b *Browser, what string, action chromedp.Action[T]) T {
	b.t.Helper()
	result, err := try(b, action)
	if err != nil {
		shown, _ := try(b, chromedp.Evaluate[string]("document.body.innerText")) // only to explain the failure
		b.t.Fatalf("%s: %v; the page shows:\n%s", what, err, shown)
	}
	return result
}

// Open loads a view afresh, given as the URL's fragment with its #.
func (b *Browser) Open(fragment string) {
	b.t.Helper()
	// Going from one fragment to another would load nothing.
	step(b, "opening "+fragment, chromedp.Steps(chromedp.Navigate("about:blank"), chromedp.Navigate(b.site+"/"+fragment)))
}

// Go changes the view of the open page, as a link does.
func (b *Browser) Go(fragment string) {
	b.t.Helper()
	b.Eval(fmt.Sprintf("location.hash = %q", fragment), nil)
}

// Reload loads the page again.
func (b *Browser) Reload() {
	b.t.Helper()
	step(b, "reloading", chromedp.Reload())
}

// ReloadDespiteWarning waits for the page's question whether to leave it, and agrees.
func (b *Browser) ReloadDespiteWarning() {
	b.t.Helper()
	step(b, "reloading despite a warning", chromedp.Func(func(ctx context.Context, tab *chromedp.Target) error {
		questions, reloaded := chromedp.Events(ctx, page.JavascriptDialogOpening), make(chan error, 1)
		go func() {
			_, err := chromedp.Reload()(ctx, tab)
			reloaded <- err
		}()
		for _, err := range questions {
			if err == nil {
				_, err = chromedp.Call(ctx, page.HandleJavaScriptDialog, page.HandleJavaScriptDialogParams{Accept: true})
			}
			return errors.Join(err, <-reloaded)
		}
		return errors.New("the page has asked nothing")
	}))
}

// Click waits for the first element that a CSS selector matches, and clicks it.
func (b *Browser) Click(selector string) {
	b.t.Helper()
	step(b, "clicking "+selector, chromedp.Click(chromedp.CSS(selector)))
}

// Type presses keys in an element. Enter is "\r", and package kb names the others.
func (b *Browser) Type(selector, keys string) {
	b.t.Helper()
	step(b, "typing in "+selector, chromedp.SendKeys(chromedp.CSS(selector), keys))
}

// Press presses keys wherever the focus is.
func (b *Browser) Press(keys string) {
	b.t.Helper()
	step(b, fmt.Sprintf("pressing %q", keys), chromedp.KeyEvent(keys))
}

// Point moves the mouse to a place in the window.
func (b *Browser) Point(x, y float64) {
	b.t.Helper()
	step(b, "pointing", chromedp.MouseEvent(input.DispatchMouseEventTypeMouseMoved, x, y))
}

// Drag moves the mouse across the window at one height, with its button down.
func (b *Browser) Drag(fromX, toX, y float64) {
	b.t.Helper()
	step(b, "dragging", chromedp.Steps(
		chromedp.MouseEvent(input.DispatchMouseEventTypeMousePressed, fromX, y, chromedp.ButtonLeft, chromedp.ClickCount(1)),
		chromedp.MouseEvent(input.DispatchMouseEventTypeMouseMoved, toX, y, chromedp.ButtonLeft),
		chromedp.MouseEvent(input.DispatchMouseEventTypeMouseReleased, toX, y, chromedp.ButtonLeft, chromedp.ClickCount(1)),
	))
}

// Download clicks an element, and returns the file that the browser saves.
func (b *Browser) Download(selector string) []byte {
	b.t.Helper()
	dir := b.t.TempDir()
	var name string
	step(b, "downloading", chromedp.Func(func(ctx context.Context, tab *chromedp.Target) error {
		progress := chromedp.BrowserEvents(ctx, browser.DownloadProgress)
		_, err := chromedp.CallBrowser(ctx, browser.SetDownloadBehavior, browser.SetDownloadBehaviorParams{
			Behavior: browser.SetDownloadBehaviorBehaviorAllowAndName, DownloadPath: dir, EventsEnabled: new(true),
		})
		if err != nil {
			return err
		}
		if _, err := chromedp.Click(chromedp.CSS(selector))(ctx, tab); err != nil {
			return err
		}
		for event, err := range progress {
			if name = event.GUID; err != nil || event.State == "completed" {
				return err
			}
		}
		return errors.New("the browser has gone")
	}))
	text, err := os.ReadFile(filepath.Join(dir, name))
	require.NoError(b.t, err)
	return text
}

// Eval evaluates JavaScript, and decodes its value into dst unless that is nil.
func (b *Browser) Eval(expression string, dst any) {
	b.t.Helper()
	if value := step(b, "evaluating "+expression, chromedp.Evaluate[[]byte](expression)); dst != nil {
		require.NoError(b.t, json.Unmarshal(value, dst))
	}
}

// AwaitTrue waits until an expression in JavaScript is truthy.
func (b *Browser) AwaitTrue(expression string) {
	b.t.Helper()
	// chromedp.Poll needs eval, which the page's policy forbids.
	step(b, "waiting for "+expression, chromedp.Func(func(ctx context.Context, tab *chromedp.Target) error {
		for {
			if holds, err := chromedp.Evaluate[bool]("Boolean("+expression+")")(ctx, tab); holds || err != nil {
				return err
			}
			time.Sleep(50 * time.Millisecond)
		}
	}))
}

// Await waits until an element that a selector matches is visible.
func (b *Browser) Await(selector string) {
	b.t.Helper()
	b.AwaitTrue(fmt.Sprintf("[...document.querySelectorAll(%q)].some(e => e.checkVisibility())", selector))
}

// AwaitText waits until an element that a selector matches contains text.
func (b *Browser) AwaitText(selector, text string) {
	b.t.Helper()
	b.AwaitTrue(fmt.Sprintf("[...document.querySelectorAll(%q)].some(e => e.textContent.includes(%q))", selector, text))
}
