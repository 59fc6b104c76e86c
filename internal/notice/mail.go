package notice

import (
	"bytes"
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"net"
	"net/netip"
	"os"
	"strconv"
	"strings"

	"github.com/wneessen/go-mail"

	"groupshare/conf"
)

type mailTransport struct {
	client *mail.Client
	from   string
	// hangUp closes the socket, whatever state the session is in.
	hangUp func()
}

func dialMail(ctx context.Context, settings conf.Notices) (transport, error) {
	host, port, err := net.SplitHostPort(settings.SMTP)
	if err != nil {
		return nil, errors.New("notices.smtp names no mail server")
	}
	secure, err := tlsConfig(host, settings.CAFile)
	if err != nil {
		return nil, err
	}
	options, err := mailOptions(settings, port, secure)
	if err != nil {
		return nil, err
	}
	conn, err := (&net.Dialer{Timeout: patience}).DialContext(ctx, "tcp", settings.SMTP)
	if err != nil {
		return nil, fmt.Errorf("mail server %s: %w", settings.SMTP, err)
	}
	session, hangUp := context.WithCancel(ctx)
	context.AfterFunc(session, func() { _ = conn.Close() })
	dial := func(context.Context, string, string) (net.Conn, error) {
		if settings.TLS == "implicit" {
			return tls.Client(conn, secure), nil
		}
		return conn, nil
	}
	name, _ := os.Hostname() // with none, the address serves
	client, err := mail.NewClient(host, append(options, mail.WithDialContextFunc(dial), mail.WithHELO(heloName(name, conn.LocalAddr())))...)
	m := &mailTransport{client, settings.From, hangUp}
	if err == nil {
		err = m.withTimeout(func() error { return client.DialWithContext(session) })
	}
	if err != nil {
		hangUp()
		return nil, fmt.Errorf("mail server %s: %w", settings.SMTP, err)
	}
	return m, nil
}

// heloName is the host's name if that is fully qualified, and otherwise its address, as RFC 5321 asks. Strict relays refuse all else.
func heloName(host string, local net.Addr) string {
	if strings.Contains(host, ".") && !strings.HasSuffix(host, ".localdomain") {
		return host
	}
	end, _ := netip.ParseAddrPort(local.String())
	if address := end.Addr().WithZone(""); address.Is6() {
		return "[IPv6:" + address.String() + "]"
	}
	return "[" + end.Addr().String() + "]"
}

// withTimeout runs one exchange, and hangs up on a server that takes too long.
func (m *mailTransport) withTimeout(exchange func() error) error {
	deadline, cancel := context.WithTimeout(context.Background(), patience)
	defer cancel()
	stop := context.AfterFunc(deadline, m.hangUp)
	err := exchange()
	if !stop() && err != nil {
		return fmt.Errorf("no answer within %v", patience)
	}
	return err
}

func mailOptions(settings conf.Notices, port string, secure *tls.Config) ([]mail.Option, error) {
	number, err := strconv.Atoi(port)
	if err != nil {
		return nil, fmt.Errorf("notices.smtp: %w", err)
	}
	options := []mail.Option{mail.WithPort(number), mail.WithTimeout(patience), mail.WithTLSConfig(secure)}
	switch settings.TLS {
	case "none":
		options = append(options, mail.WithTLSPolicy(mail.NoTLS))
	case "implicit":
		options = append(options, mail.WithSSL())
	}
	if settings.User == "" {
		return options, nil
	}
	password, err := readSecret("notices.password_file", settings.PasswordFile)
	return append(options,
		mail.WithUsername(settings.User), mail.WithPassword(password),
		// Over TLS the plain mechanisms are safe, and they work with every password store.
		mail.WithOpportunisticSMTPAuth(mail.SMTPAuthPlain, mail.SMTPAuthLogin, mail.SMTPAuthSCRAMSHA256, mail.SMTPAuthCramMD5),
	), err
}

func tlsConfig(host, caFile string) (*tls.Config, error) {
	config := &tls.Config{ServerName: host, MinVersion: tls.VersionTLS12}
	if caFile == "" {
		return config, nil
	}
	pem, err := os.ReadFile(caFile)
	if err != nil {
		return nil, fmt.Errorf("notices.ca_file: %w", err)
	}
	if config.RootCAs = x509.NewCertPool(); !config.RootCAs.AppendCertsFromPEM(pem) {
		return nil, fmt.Errorf("notices.ca_file: %s holds no PEM certificate", caFile)
	}
	return config, nil
}

// readSecret reads a file of one line, without what editors add around it.
func readSecret(key, file string) (string, error) {
	data, err := os.ReadFile(file)
	if err != nil {
		return "", fmt.Errorf("%s: %w", key, err)
	}
	secret := strings.TrimSpace(strings.TrimPrefix(string(data), "\ufeff"))
	if secret == "" || strings.ContainsAny(secret, "\r\n\x00") {
		return "", fmt.Errorf("%s: %s must hold one line of UTF-8 text", key, file)
	}
	return secret, nil
}

func (m *mailTransport) deliver(_ context.Context, d Delivery, c content) error {
	message, err := m.compose(d, c)
	if err != nil {
		return refusal{err}
	}
	err = m.withTimeout(func() error { return m.client.Send(message) })
	if message.IsDelivered() {
		return nil
	}
	// A server that answers with a code is there, and dislikes this mail or this recipient.
	if failure, ok := errors.AsType[*mail.SendError](err); ok && failure.ErrorCode() != 0 {
		return refusal{err}
	}
	return err
}

func (m *mailTransport) compose(d Delivery, c content) (*mail.Msg, error) {
	message := mail.NewMsg(mail.WithNoDefaultUserAgent())
	message.Subject(c.Subject)
	message.SetDateWithValue(d.Queued)
	message.SetMessageIDWithValue(c.MessageID)
	// Out-of-office replies stay away from this (RFC 3834).
	message.SetGenHeader("Auto-Submitted", "auto-generated")
	message.SetBodyString(mail.TypeTextPlain, c.Body)
	if err := message.From(m.from); err != nil {
		return nil, err
	}
	for _, file := range []*Attachment{c.Page, c.Attachment} {
		if file == nil {
			continue
		}
		if err := message.AttachReader(file.Name, bytes.NewReader(file.Data)); err != nil {
			return nil, err
		}
	}
	return message, message.To(d.To)
}

func (m *mailTransport) close() {
	// Every mail has had its answer, so a failed goodbye loses nothing.
	_ = m.withTimeout(m.client.Close)
	m.hangUp()
}
