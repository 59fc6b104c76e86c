package notice

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strings"

	"groupshare/conf"
)

// longestChat, in characters, is under the 4,000 past which Slack and Mattermost may split a post, and so its code block.
const longestChat = 3800

type webhookTransport struct {
	url    string
	client *http.Client
}

func dialWebhook(_ context.Context, settings conf.Notices) (_ transport, err error) {
	address := settings.WebhookURL
	if settings.WebhookURLFile != "" {
		if address, err = readSecret("notices.webhook_url_file", settings.WebhookURLFile); err != nil {
			return nil, err
		}
	}
	if address == "" {
		return nil, errors.New("the config names no webhook")
	}
	return &webhookTransport{address, &http.Client{
		Timeout: patience, Transport: &http.Transport{Proxy: http.ProxyFromEnvironment},
		// Following a redirect would turn the post into a GET, and report it delivered.
		CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
	}}, nil
}

func (w *webhookTransport) deliver(ctx context.Context, _ Delivery, c content) error {
	resp, err := w.post(ctx, chatText(c.Notice))
	if failure, ok := errors.AsType[*url.Error](err); ok {
		err = failure.Err // without the URL, which is a secret
	}
	if err != nil {
		return fmt.Errorf("webhook: %w", err)
	}
	defer resp.Body.Close()
	if resp.StatusCode/100 == 2 {
		return nil
	}
	answer, _ := io.ReadAll(io.LimitReader(resp.Body, 200))
	err = fmt.Errorf("the webhook answered %s: %q", resp.Status, bytes.TrimSpace(answer))
	if resp.StatusCode == http.StatusBadRequest || resp.StatusCode == http.StatusRequestEntityTooLarge {
		return refusal{err}
	}
	return err
}

func (w *webhookTransport) post(ctx context.Context, text string) (*http.Response, error) {
	body, err := json.Marshal(map[string]string{"text": text})
	if err != nil {
		return nil, err
	}
	req, err := http.NewRequestWithContext(ctx, http.MethodPost, w.url, bytes.NewReader(body))
	if err != nil {
		return nil, err
	}
	req.Header.Set("Content-Type", "application/json")
	return w.client.Do(req)
}

func (w *webhookTransport) close() { w.client.CloseIdleConnections() }

// chatText puts a notice in a code block, where neither chat formats anything or calls anybody by @name.
// Both still act on <...> there, and escape it differently, so the brackets give way to look-alikes.
func chatText(n Notice) string {
	text := []rune(strings.NewReplacer("`", "'", "<", "‹", ">", "›").Replace(n.Subject + "\n\n" + strings.TrimSpace(n.Body)))
	if len(text) > longestChat {
		text = append(text[:longestChat], '…')
	}
	return "```\n" + string(text) + "\n```"
}
